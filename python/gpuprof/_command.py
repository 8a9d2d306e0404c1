"""Finds and runs the `gpuprof` command, which makes every table and verdict."""

from __future__ import annotations

import contextlib
import functools
import shutil
import subprocess
import tempfile
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import IO

from ._errors import Error


@functools.cache
def prefix() -> Path:
    """The folder with bin/gpuprof: the wheel's own, or else that of the command on PATH."""
    bundled = Path(__file__).resolve().parent / "_native"
    if bundled.is_dir():
        return bundled
    found = shutil.which("gpuprof")
    if found is None:
        raise Error(
            "This copy of the package holds no gpuprof command, and none is on PATH. "
            "Install the wheel that `./dev wheel DIR` makes."
        )
    return Path(found).resolve().parent.parent


def executable() -> str:
    return str(prefix() / "bin" / "gpuprof")


def flags(options: dict[str, object]) -> list[str]:
    """Keyword arguments as flags: range="step" is --range=step, and True is a bare switch."""
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value == "":
            # The command would take the word after a bare "--flag=" for its value.
            raise Error(f"{name} cannot be empty. Leave it out, or give None.")
        elif value is not None and value is not False:
            words.append(f"{flag}={value}")
    return words


def run(
    words: Sequence[str], *, accept: Container[int] = (0,), text: str = ""
) -> subprocess.CompletedProcess[str]:
    """Runs the command with `text` as its input. Raises Error unless its status is accepted."""
    done = subprocess.run(
        [executable(), *words],
        input=text,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode not in accept:
        raise failure(done.returncode, done.stderr)
    return done


@contextlib.contextmanager
def stream(words: Sequence[str]) -> Iterator[IO[bytes]]:
    """The command's output, as it comes. Read it to its end, after which a failure raises Error.

    An exception in the block ends the command, and gives way to the command's own failure.
    """
    # A file, since a pipe that nobody reads meanwhile could fill up.
    with tempfile.TemporaryFile() as errors:
        with subprocess.Popen(
            [executable(), *words], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors
        ) as process:
            assert process.stdout is not None
            try:
                yield process.stdout
            except BaseException as error:
                process.kill()
                if process.wait() <= 0 or not isinstance(error, Exception):
                    raise
        if process.returncode != 0:
            errors.seek(0)
            raise failure(process.returncode, errors.read().decode(errors="replace"))


def failure(status: int, stderr: str) -> Error:
    message = stderr.strip().removeprefix("gpuprof: ")
    if status < 0:
        return Error(f"The gpuprof command was ended by signal {-status}. {message}".strip())
    return Error(message or f"The gpuprof command ended with status {status}.")
