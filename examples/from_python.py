"""The C API through ctypes. Usage: from_python.py PREFIX/lib/gpuprof/libgpuprof.so"""

import ctypes
import sys


def step() -> None:
    """Launch CUDA work here, with any framework."""


gpuprof = ctypes.CDLL(sys.argv[1])
gpuprof.gpuprof_last_error.restype = ctypes.c_char_p
if gpuprof.gpuprof_start() != 0:
    print(gpuprof.gpuprof_last_error().decode(), file=sys.stderr)
gpuprof.gpuprof_push(b"step")
step()
gpuprof.gpuprof_pop()
gpuprof.gpuprof_stop()
sys.exit(gpuprof.gpuprof_save(b"from_python.gpuprof"))
