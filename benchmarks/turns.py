"""Runs measurements in processes that prepare side by side, and are then timed one at a time.

A process and its parent signal each other through files in the process's folder, since nsys may
stand between them.
"""

import contextlib
import dataclasses
import json
import os
import pathlib
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

READY, GO, RESULT, LEAVE = "ready", "go", "result.json", "leave"
# The first import of PyTorch on a machine can take a minute.
PREPARE_SECONDS, TURN_SECONDS, LEAVE_SECONDS, ORPHAN_SECONDS = 75, 25, 6, 300

Result = dict[str, Any]


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    limit = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > limit:
            return False
        time.sleep(0.02)
    return True


def separate_cores(count: int) -> list[int]:
    """The last CPUs that this process may use, on different physical cores if there are enough."""
    allowed = sorted(os.sched_getaffinity(0), reverse=True)
    by_core: dict[str, int] = {}
    for cpu in allowed:
        siblings = pathlib.Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        by_core.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    return (list(by_core.values()) if len(by_core) >= count else allowed)[:count]


def await_turn(cores: int) -> None:
    """In the measuring process: waits until it alone may run, and pins all its threads."""
    chosen = separate_cores(cores)
    pathlib.Path(READY).touch()
    if not wait_until(pathlib.Path(GO).exists, ORPHAN_SECONDS):
        raise TimeoutError("Its turn never came.")
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), chosen)


def hand_in(result: Result) -> None:
    """In the measuring process. It then waits, since its exit would disturb the next one's turn."""
    pathlib.Path("draft").write_text(json.dumps(result))
    os.rename("draft", RESULT)
    wait_until(pathlib.Path(LEAVE).exists, ORPHAN_SECONDS)


@dataclasses.dataclass
class Process:
    folder: pathlib.Path
    child: subprocess.Popen[bytes]

    def over(self) -> bool:
        return (self.folder / RESULT).exists() or self.child.poll() is not None

    def prepared(self) -> bool:
        return (self.folder / READY).exists() or self.over()

    def kill(self) -> None:
        if self.child.poll() is None:
            os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()

    def take_turn(self) -> Result:
        (self.folder / GO).touch()
        if not wait_until(self.over, TURN_SECONDS):
            self.kill()
        result: Result = {"error": f"It gave no result (exit status {self.child.poll()})."}
        if (self.folder / RESULT).exists():
            result = json.loads((self.folder / RESULT).read_text())
        if "error" in result:
            result["log"] = (self.folder / "log").read_text(errors="replace")[-3000:]
        return result


def spawn(command: list[str], folder: pathlib.Path) -> Process:
    folder.mkdir()
    with open(folder / "log", "wb") as log:
        child = subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        )
    return Process(folder, child)


@contextlib.contextmanager
def prepared(commands: list[list[str]]) -> Iterator[list[Process]]:
    """Starts the commands, and yields them once each waits for its turn or has failed."""
    processes: list[Process] = []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        try:
            for index, command in enumerate(commands):
                processes.append(spawn(command, pathlib.Path(scratch, str(index))))
            wait_until(lambda: all(p.prepared() for p in processes), PREPARE_SECONDS)
            for process in processes:
                if not process.prepared():
                    process.kill()
            yield processes
        finally:
            for process in processes:
                if process.over():
                    (process.folder / LEAVE).touch()
                else:
                    process.kill()
            wait_until(lambda: all(p.child.poll() is not None for p in processes), LEAVE_SECONDS)
            for process in processes:
                process.kill()
