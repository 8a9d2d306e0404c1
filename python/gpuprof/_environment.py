"""The two variables that the package sets, for this process and those that it starts."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from . import _command
from ._errors import Error

NVTX_VARIABLE = "NVTX_INJECTION64_PATH"
_WHEEL_FOLDERS_VARIABLE = "GPUPROF_INTERNAL_WHEEL_FOLDERS"


def library_path() -> Path | None:
    """None if gpuprof was built without its recorder, or is not installed."""
    try:
        path = _command.prefix() / "lib" / "gpuprof" / "libgpuprof.so"
    except Error:
        return None
    return path if path.exists() else None


def offer_nvtx() -> bool:
    """Has NVTX calls come to gpuprof, unless they go to a tool already. Returns whether it did."""
    library = library_path()
    turned_off = os.environ.get("GPUPROF") == "0"
    if library is None or turned_off or os.environ.get(NVTX_VARIABLE):
        return False
    os.environ[NVTX_VARIABLE] = str(library)
    return True


def list_wheel_folders() -> None:
    """Tells the recorder where NVIDIA's wheels keep CUPTI. It chooses one that fits the driver."""
    # nvidia/cuda_cupti/lib in the wheels for CUDA 12, and nvidia/cu13/lib in those for 13.
    folders = [
        str(library.parent)
        for entry in sys.path
        for library in sorted(Path(entry, "nvidia").absolute().glob("*/lib/libcupti.so.*"))
    ]
    listed = ":".join(dict.fromkeys(folders))
    if listed and os.environ.get(_WHEEL_FOLDERS_VARIABLE) != listed:
        os.environ[_WHEEL_FOLDERS_VARIABLE] = listed
