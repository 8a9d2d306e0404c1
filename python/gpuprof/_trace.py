"""A recording, which is a list of files for the command to read."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, overload

from . import _command, _html, _paths, _verdict
from ._errors import Error, MissingDataWarning
from ._table import Table
from ._verdict import Verdict

if TYPE_CHECKING:
    import pandas
    import pyarrow


class Text(str):
    """What the command printed. A prompt or a notebook shows it as it is."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return _html.preformatted(self)


class Trace:
    """One or more trace files or folders, read as one. `load` and `profile` make them.

    Where a method takes `flags`, they are the command's, such as range="step" or time="1s/2s".
    """

    def __init__(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        self._paths = tuple(_paths.local(path) for path in paths)

    @property
    def paths(self) -> tuple[str, ...]:
        """Its files and folders. Those of a live recording last only as long as this object."""
        return self._paths

    def summary(self, **flags: object) -> str:
        """What `gpuprof stats` prints: the overview, the findings and the main tables."""
        return Text(self._ask("stats", _command.flags(flags)))

    def timeline(self, **flags: object) -> str:
        """What `gpuprof timeline` draws."""
        return Text(self._ask("timeline", _command.flags(flags)))

    def table(self, report: str, **flags: object) -> Table:
        """One report, with any arguments, as in "cuda_gpu_kern_sum" or "um_sum:rows=-1"."""
        for name in ("format", "output"):
            if name in flags:
                raise Error(f"table takes no {name}. Use the table's rows, or its to_pandas().")
        words = _command.flags({"report": report, **flags})
        answer = json.loads(self._ask("stats", [*words, "--format=json"]))
        tables = answer["tables"]
        if len(tables) != 1:
            raise Error(f"{report!r} names {len(tables)} reports. Ask for one at a time.")
        tables[0]["notes"] += answer["notes"]  # those on the trace as a whole
        return Table(tables[0], lambda: self._ask("stats", words))

    def check(
        self,
        *expectations: str,
        budget: str | os.PathLike[str] | None = None,
        range: str | None = None,
        during: str | bool | None = None,
        skip: int | None = None,
        count: int | None = None,
    ) -> Verdict:
        """Judges expectations such as 'Syncs().In("step").Count() == 0', and a budget file's.

        It passes only if all do. A mistake, such as a range that never occurred, raises Error.
        """
        for expectation in expectations:
            if not isinstance(expectation, str):
                raise Error(
                    "An expectation is a text, such as 'Syncs().Count() == 0', "
                    f"and this is {expectation!r}. Give each as an argument of its own."
                )
        words = [word for text in expectations for word in _command.flags({"expect": text})]
        if budget is not None:
            words += _command.flags({"budget": _paths.local(budget)})
        if not words:
            raise Error("There is nothing to check. Give an expectation or a budget.")
        narrowing = _command.flags(dict(range=range, during=during, skip=skip, count=count))
        return _verdict.judge(self, words + narrowing)

    def check_baseline(
        self,
        path: str | os.PathLike[str],
        *,
        update: bool = False,
        range: str | None = None,
        during: str | bool | None = None,
        skip: int | None = None,
        count: int | None = None,
    ) -> Verdict:
        """Compares each range's counts and bytes with a file, or with `update` writes the file."""
        words = _command.flags({"baseline": _paths.local(path), "update_baseline": bool(update)})
        narrowing = _command.flags(dict(range=range, during=during, skip=skip, count=count))
        return _verdict.judge(self, words + narrowing)

    def export(self, path: str | os.PathLike[str], **flags: object) -> None:
        """Writes a .pftrace for Perfetto, a .json for Chrome, a .sqlite or a .gpuprof."""
        self._ask("export", _command.flags({"output": _paths.local(path), **flags}))

    def to_parquet(self, folder: str | os.PathLike[str], **flags: object) -> None:
        """Writes every record, in kernels/, copies/, coverage/ and so on, partitioned by rank.

        It replaces an earlier export there, and nothing else. It needs pyarrow.
        """
        from . import _parquet

        _parquet.write(self.paths, Path(_paths.local(folder)), flags)

    @overload
    def to_arrow(self, table: str, **flags: object) -> pyarrow.Table: ...
    @overload
    def to_arrow(self, table: None = None, **flags: object) -> dict[str, pyarrow.Table]: ...
    def to_arrow(self, table: str | None = None, **flags: object) -> object:
        """One of to_parquet's tables, such as "kernels", or else all that were recorded, by name.

        Asking for one that was not recorded raises Error, with the reason.
        """
        from . import _arrow

        tables = _arrow.tables(self.paths, table, flags)
        return tables if table is None else tables[table]

    @overload
    def to_pandas(self, table: str, **flags: object) -> pandas.DataFrame: ...
    @overload
    def to_pandas(self, table: None = None, **flags: object) -> dict[str, pandas.DataFrame]: ...
    def to_pandas(self, table: str | None = None, **flags: object) -> object:
        """As to_arrow. Each frame's `attrs` has its "coverage" and "notes"."""
        from . import _arrow

        frames = _arrow.frames(self.paths, table, flags)
        return frames if table is None else frames[table]

    def _ask(self, command: str, words: Sequence[str]) -> str:
        done = _command.run([command, *self.paths, *words])
        # Notes on coverage go there when the output has no place for them, as an export has not.
        if notes := done.stderr.strip():
            warnings.warn(notes, MissingDataWarning, stacklevel=3)
        return done.stdout.rstrip("\n")


def load(*paths: str | os.PathLike[str]) -> Trace:
    """Opens whatever the command reads: traces, folders of them, and other tools' files.

    Each question reads them anew, so a file that is no trace is reported at the first one.
    """
    if not paths:
        raise Error("There is nothing to load. Give a trace, or a folder of them.")
    for path in paths:
        if not os.path.exists(_paths.local(path)):
            raise Error(f"There is no file or folder {os.fspath(path)!r}. Check its path.")
    return Trace(paths)
