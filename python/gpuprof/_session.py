"""Owns one gpuprof_session of the C API, and the files from which the command reads it."""

from __future__ import annotations

import ctypes
import os
import shutil
import tempfile
import threading
import weakref
from typing import Any

from . import _library
from ._errors import Error


class Session:
    def __init__(self, handle: ctypes.c_void_p) -> None:
        self._library = _library.required()
        self._handle = handle
        self._lock = threading.Lock()
        self._file: TemporaryTrace | None = None
        finalizer: Any = weakref.finalize(self, self._library.gpuprof_session_free, handle)
        # At exit the recorder stops what is open, and a daemon thread may still be using it.
        finalizer.atexit = False

    def stop(self) -> int:
        code: int = self._library.gpuprof_session_stop(self._handle)
        return code

    def save(self, path: str | os.PathLike[str]) -> None:
        encoded = os.fsencode(path)
        if b"\0" in encoded:
            raise Error("A path cannot hold a NUL.")
        if self._library.gpuprof_session_save(self._handle, encoded) != 0:
            raise Error(_library.last_error())

    def final_path(self) -> str:
        """Once it has stopped. The file is written when first needed, which may be never."""
        with self._lock:
            if self._file is None:
                self._file = TemporaryTrace(self)
            return self._file.path


class TemporaryTrace:
    """A file with what a Session holds now. It is removed along with this object."""

    def __init__(self, session: Session) -> None:
        folder = os.path.abspath(tempfile.mkdtemp(prefix="gpuprof-"))
        weakref.finalize(self, _remove, folder, os.getpid())
        self.path = os.path.join(folder, "profile.gpuprof")
        session.save(self.path)


def _remove(folder: str, owner: int) -> None:
    # A forked child, such as a data loader, inherits the object but not the file.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
