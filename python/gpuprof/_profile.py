"""Starting and stopping: `profile`, `profile_counters` and `detach`."""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
import warnings
from collections.abc import Callable, Mapping
from typing import NoReturn

from . import _environment, _library, _nvtx, _operators, _options, _paths
from ._errors import Error, MissingDataWarning
from ._session import Session, TemporaryTrace
from ._table import Table
from ._trace import Trace

# They go on recording even if the program keeps no reference to them.
_running: set[Profile] = set()


class Profile(Trace):
    """A recording. It runs inside `with`, or from `start` to `stop`, and is a Trace afterwards."""

    problem: str | None
    """Why recording did not start or end cleanly, and what to do. Coverage has the details."""

    def __init__(self, options: Mapping[str, object], operators: bool = False) -> None:
        super().__init__([])
        self.problem = None
        self._options = _options.as_list(options)
        self._wants_operators = operators
        self._operator_marks = contextlib.ExitStack()
        self._session: Session | None = None
        self._stopped = False

    def __enter__(self) -> Profile:
        self._start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop()

    def start(self) -> Profile:
        """A bad option raises Error. Any other failure warns, and leaves checks inconclusive."""
        self._start()
        return self

    def stop(self) -> Profile:
        """Waits for the launched work until the deadline, without synchronizing."""
        self._stop()
        return self

    def snapshot(self) -> Trace:
        """What it holds so far. Recording goes on, and running work makes the snapshot partial."""
        return Snapshot(TemporaryTrace(self._started_session()))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the trace, or a snapshot if it is still recording. Only its owner can read it."""
        self._started_session().save(_paths.local(path))

    def operators(self, **flags: object) -> Table:
        """Host and GPU time by operator and `record_function`, nested. Needs operators=True."""
        return self.table("range_tree:by-operator", **flags)

    @property
    def paths(self) -> tuple[str, ...]:
        session = self._started_session()
        if not self._stopped:
            raise Error("The profile is still recording. Ask after its block, or its snapshot().")
        return (session.final_path(),)

    def __repr__(self) -> str:
        if self._session is None:
            return "<gpuprof.Profile, not started>"
        return f"<gpuprof.Profile, {'stopped' if self._stopped else 'recording'}>"

    def __reduce__(self) -> NoReturn:
        raise Error(
            "A profile cannot be pickled or copied, since its records are in this process. "
            "Use its save(path), and gpuprof.load(path)."
        )

    def _started_session(self) -> Session:
        if self._session is None:
            raise Error("The profile has not started. Use it in `with`, or call its start().")
        return self._session

    def _start(self) -> None:
        if self._session is not None:
            raise Error("A profile records once. Call gpuprof.profile() for another.")
        library = _library.required()
        _environment.list_wheel_folders()
        nvtx_problem = _nvtx.why_missing()
        # Undoes the start if an option is bad, or a warning is turned into an exception.
        with contextlib.ExitStack() as undo:
            undo.push(self._operator_marks)
            if self._wants_operators:
                self._operator_marks.enter_context(_operators.marked())
            handle = ctypes.c_void_p()
            code = library.gpuprof_session_start(self._options, ctypes.byref(handle))
            session = _adopt(handle, code)
            undo.callback(session.stop)
            self._note(code)
            if code == 0 and nvtx_problem is not None:
                warnings.warn(nvtx_problem, MissingDataWarning, stacklevel=3)
            undo.pop_all()
        if code != 0:
            self._operator_marks.close()
        self._session = session
        _running.add(self)

    def _stop(self) -> None:
        session = self._started_session()
        with self._operator_marks:
            code = session.stop()
            self._stopped = True
            _running.discard(self)
            self._note(code)

    def _count(self, function: Callable[[], object]) -> None:
        raised: list[BaseException] = []

        def call(_: object) -> int:
            try:
                function()
            except BaseException as error:  # ctypes would print it and go on
                raised.append(error)
            return len(raised)

        _environment.list_wheel_folders()
        handle = ctypes.c_void_p()
        code = _library.required().gpuprof_profile_counters(
            _library.CountedFunction(call), None, self._options, ctypes.byref(handle)
        )
        if raised:
            raise raised.pop()
        self._session = _adopt(handle, code)
        self._stopped = True
        self._note(code)

    def _note(self, code: int) -> None:
        """Keeps the first failure, and warns of it at the user's line unless it was asked for."""
        if code == 0 or self.problem is not None:
            return
        self.problem = _library.last_error()
        if code == _library.BUSY and "torch" in sys.modules and "holds CUPTI." in self.problem:
            self.problem += " torch.profiler holds it for good, unless TEARDOWN_CUPTI=1 is set."
        if code != _library.DISABLED:
            warnings.warn(self.problem, MissingDataWarning, stacklevel=4)


class Snapshot(Trace):
    """A Trace that keeps its temporary file alive."""

    def __init__(self, file: TemporaryTrace) -> None:
        super().__init__([file.path])
        self._file = file


def _adopt(handle: ctypes.c_void_p, code: int) -> Session:
    session = Session(handle)
    if code == _library.INVALID_ARGUMENT or not handle:
        raise Error(_library.last_error())
    return session


def profile(*, operators: bool = False, **options: object) -> Profile:
    """Records the work that any thread launches in a `with` block. Profiles nest and overlap.

    Each option is a GPUPROF_* variable in small letters, as in detach=True, gpu_metrics="20us" or
    output="run.gpuprof", and the variable wins. With `operators`, PyTorch's operators and
    `record_function` blocks are ranges, and the GPU is synchronized before and after.
    """
    return Profile(options, operators)


def profile_counters(function: Callable[[], object], **options: object) -> Profile:
    """Exact hardware counters for each `gpuprof.range` that `function` opens on this thread.

    It calls `function` once to trace it and again for each pass, so that must do the same each
    time. It synchronizes at each edge of a range. flops=True and counters=[...] ask for more.
    """
    counted = Profile(options)
    counted._count(function)
    return counted


def detach() -> None:
    """Synchronizes the GPU and lets go of CUPTI. A refusal raises Error, which says why."""
    if _library.required().gpuprof_detach() != 0:
        raise Error(_library.last_error())
