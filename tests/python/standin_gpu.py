"""Plays a CUDA program on the stand-in driver and CUPTI, through standin_gpu.cc."""

import ctypes
import os

_library = ctypes.CDLL(os.environ["STANDIN_GPU"])


def install(with_cupti=True):
    _library.install(with_cupti)


def launch(name="tiny", times=1):
    for _ in range(times):
        _library.launch(_kept(name))


def launch_recorded(name):
    """One of the kernels whose counters an H100 gave."""
    _library.launch_recorded(name.encode())


def upload(size):
    _library.upload(ctypes.c_uint64(size))


def migrate(address, size):
    _library.migrate(ctypes.c_uint64(address), ctypes.c_uint64(size))


def calls(function):
    return _library.calls(function.encode())


def subscribe_as(name):
    _library.subscribe_as(_kept(name))


def range_push(name):
    return _library.nvtx_push(name.encode())


range_pop = _library.nvtx_pop
synchronize = _library.synchronize
lose_kernels = _library.lose_kernels
set_passes = _library.set_passes

_names = {}


def _kept(name):
    """As CUPTI's, a kernel's record only points to its name."""
    return _names.setdefault(name, name.encode())
