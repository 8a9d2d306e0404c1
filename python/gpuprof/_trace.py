"""A recording, which is a list of files for the command to read."""

from __future__ import annotations

import os
from collections.abc import Iterable

from ._errors import Error


class Trace:
    """One or more trace files or folders, read as one. `load` and `profile` make them."""

    def __init__(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        # Absolute, so that none looks like a flag, or moves with the working folder.
        self._paths = tuple(os.path.abspath(path) for path in paths)

    @property
    def paths(self) -> tuple[str, ...]:
        """Its files and folders. Those of a live recording last only as long as this object."""
        return self._paths


def load(*paths: str | os.PathLike[str]) -> Trace:
    """Opens whatever the command reads: traces, folders of them, and other tools' files.

    Each question reads them anew, so a file that is no trace is reported at the first one.
    """
    if not paths:
        raise Error("There is nothing to load. Give a trace, or a folder of them.")
    for path in paths:
        if not os.path.exists(path):
            raise Error(f"There is no file or folder {os.fspath(path)!r}. Check its path.")
    return Trace(paths)
