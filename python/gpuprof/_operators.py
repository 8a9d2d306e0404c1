"""Has PyTorch mark its operators and `record_function` blocks, as NVTX ranges."""

from __future__ import annotations

import contextlib
import importlib
import warnings
from collections.abc import Iterator

from ._errors import Error, MissingDataWarning


@contextlib.contextmanager
def marked() -> Iterator[None]:
    """Both ends synchronize the GPU, so put the Session inside, where it does not see them."""
    try:
        torch = importlib.import_module("torch")
    except ImportError as error:
        raise Error("operators=True needs PyTorch, which is not installed.") from error

    if not torch.cuda.is_available():
        yield
    elif torch.autograd._profiler_enabled():
        # PyTorch allows one on a thread. An outer profile's marks serve this one too.
        if torch._C._autograd._profiler_type().name != "NVTX":
            message = "Operators are not recorded, because PyTorch's own profiler is running."
            warnings.warn(message, MissingDataWarning, stacklevel=2)
        yield
    else:
        with torch.autograd.profiler.emit_nvtx():
            yield
