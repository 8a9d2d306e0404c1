"""Record CUDA work from Python, and read traces.

    gpuprof.load("run.gpuprof")

Importing it needs only the standard library.
"""

from ._errors import Error, MissingDataWarning
from ._table import Table
from ._trace import Trace, load
from ._verdict import Verdict

__all__ = ["Error", "MissingDataWarning", "Table", "Trace", "Verdict", "load"]
