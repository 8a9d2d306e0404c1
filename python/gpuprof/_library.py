"""libgpuprof.so, with the types that gpuprof/c.h declares."""

from __future__ import annotations

import ctypes
import functools
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any

from . import _command, _environment
from ._errors import Error

# Of gpuprof::StatusCode.
DISABLED = 1
INVALID_ARGUMENT = 2
NO_DRIVER = 3
BUSY = 7

CountedFunction = ctypes.CFUNCTYPE(c_int, c_void_p)

_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "session_start": (c_int, [POINTER(c_char_p), POINTER(c_void_p)]),
    "session_stop": (c_int, [c_void_p]),
    "session_save": (c_int, [c_void_p, c_char_p]),
    "session_free": (None, [c_void_p]),
    "profile_counters": (c_int, [CountedFunction, c_void_p, POINTER(c_char_p), POINTER(c_void_p)]),
    "range_begin": (c_uint64, [c_char_p, POINTER(c_int64), c_uint64]),
    "range_end": (None, [c_uint64]),
    "range_declare_bytes": (None, [c_uint64, c_size_t]),
    "range_declare_flops": (None, [c_uint64, c_double]),
    "name_memory": (None, [c_void_p, c_size_t, c_char_p]),
    "detach": (c_int, []),
    "diagnose": (c_int, []),
    "internal_nvtx_depth": (c_int, []),
    "last_error": (c_char_p, []),
}


@functools.cache
def if_any() -> ctypes.CDLL | None:
    """None where there is no recorder, so that annotated code runs there too."""
    path = _environment.library_path()
    if path is None:
        return None
    try:
        library = ctypes.CDLL(str(path))
        for name, (result, arguments) in _SIGNATURES.items():
            function = getattr(library, "gpuprof_" + name)
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError) as error:
        raise Error(
            f"The recorder cannot be used ({error}). Install a wheel that was built for this "
            "system, which holds the right one."
        ) from error
    return library


def required() -> ctypes.CDLL:
    library = if_any()
    if library is None:
        raise Error(
            f"The gpuprof in {_command.prefix()} was built without the recorder. "
            "Build it where there is a CUDA toolkit, 12.1 or later."
        )
    return library


def last_error() -> str:
    """The cause and remedy of this thread's latest failure."""
    message: bytes = required().gpuprof_last_error()
    return message.decode(errors="replace").strip()


def name_bytes(name: str) -> bytes:
    """A user's name for C, which a NUL would cut short."""
    return name.replace("\0", "\\0").encode(errors="backslashreplace")
