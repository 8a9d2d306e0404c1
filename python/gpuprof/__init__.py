"""Record CUDA work from Python, and read traces.

    with gpuprof.profile() as p:
        with gpuprof.range("step"):
            train_step()
    print(p.summary())
    assert p.check('Syncs().In("step").Count() == 0').passed
    gpuprof.load("run.gpuprof").table("cuda_gpu_kern_sum").to_pandas()

Importing it needs only the standard library. It sets NVTX_INJECTION64_PATH, unless that is set.
"""

from ._errors import Error, MissingDataWarning
from ._memory import name_memory
from ._profile import Profile, detach, profile, profile_counters
from ._range import Range, Token
from ._range import range as range  # not in __all__, where `import *` would hide Python's own
from ._table import Table
from ._trace import Trace, load
from ._verdict import Verdict

__version__ = "1.3.0"

__all__ = [
    "Error",
    "MissingDataWarning",
    "Profile",
    "Range",
    "Table",
    "Token",
    "Trace",
    "Verdict",
    "detach",
    "load",
    "name_memory",
    "profile",
    "profile_counters",
]
