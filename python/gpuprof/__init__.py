"""Record CUDA work from Python, and read traces.

    gpuprof.load("run.gpuprof")

Importing it needs only the standard library.
"""

from ._errors import Error
from ._trace import Trace, load

__all__ = ["Error", "Trace", "load"]
