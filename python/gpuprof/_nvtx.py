"""Receives NVTX ranges without the user setting a variable, or says why they do not come.

Each library that uses NVTX looks for a tool once, at its first call. So the variable is set on
import, and a library that made that call earlier stays deaf for good.
"""

from __future__ import annotations

import functools
import os
import sys
from typing import NamedTuple

from . import _environment, _library


class _Binding(NamedTuple):
    module: str
    push: str
    pop: str


_BINDINGS = {
    "torch": _Binding("torch.cuda.nvtx", "range_push", "range_pop"),
    "cupy": _Binding("cupy_backends.cuda.libs.nvtx", "RangePush", "RangePop"),
}

_variable_set_here = _environment.offer_nvtx()
_imported_earlier = [
    package
    for package, binding in _BINDINGS.items()
    if _variable_set_here and binding.module in sys.modules
]


def why_missing() -> str | None:
    """Why NVTX ranges will not be recorded, if that is known. Ask before a Session starts."""
    tool = os.environ.get(_environment.NVTX_VARIABLE, "")
    if not os.path.basename(tool).startswith(("libgpuprof", "libcupti")):
        return (
            f"NVTX ranges are not recorded, because {_environment.NVTX_VARIABLE} is {tool!r}. "
            "Leave it unset when gpuprof is imported, and leave it alone afterwards."
        )
    if deaf := _deaf_packages():
        return (
            f"The NVTX ranges of {' and '.join(deaf)} are not recorded, because NVTX was first "
            "called there before gpuprof was imported. Import gpuprof earlier."
        )
    return None


# Once, before the first Session, which would otherwise record the trial range.
@functools.cache
def _deaf_packages() -> list[str]:
    return [package for package in _imported_earlier if _is_deaf(_BINDINGS[package])]


def _is_deaf(binding: _Binding) -> bool:
    module = sys.modules[binding.module]
    depth = _library.required().gpuprof_internal_nvtx_depth
    before: int = depth()
    try:
        getattr(module, binding.push)("gpuprof")
        during: int = depth()
        getattr(module, binding.pop)()
    except (AttributeError, RuntimeError):  # a build without NVTX has no ranges to miss
        return False
    return during == before
