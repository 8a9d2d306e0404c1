"""Receives NVTX ranges without the user setting a variable, or says why they do not come.

Each library that uses NVTX looks for a tool once, at its first call. So the variable is set on
import, and a library that made that call earlier stays deaf for good.
"""

from __future__ import annotations

import functools
import os
import sys
from typing import Any

from . import _environment

# Modules whose push returns a range's depth, which is negative if no tool listens.
_PUSH_AND_POP = {
    "torch.cuda.nvtx": ("range_push", "range_pop"),
    "cupy_backends.cuda.libs.nvtx": ("RangePush", "RangePop"),
}

_variable_set_here = _environment.offer_nvtx()
_imported_earlier = [name for name in _PUSH_AND_POP if _variable_set_here and name in sys.modules]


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
    deaf = [name for name in _imported_earlier if _is_deaf(sys.modules[name], *_PUSH_AND_POP[name])]
    return [name.partition(".")[0].removesuffix("_backends") for name in deaf]


def _is_deaf(module: Any, push: str, pop: str) -> bool:
    try:
        depth = getattr(module, push)("gpuprof")
        getattr(module, pop)()
    except (AttributeError, RuntimeError):  # a build without NVTX has no ranges to miss
        return False
    return isinstance(depth, int) and depth < 0
