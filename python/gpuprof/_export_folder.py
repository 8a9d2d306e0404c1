"""Puts a set of tables into a folder in place of an earlier set, and harms nothing else there."""

from __future__ import annotations

import contextlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from ._errors import Error

# Readers of Parquet folders skip names that begin with "_" or ".".
MANIFEST = "_gpuprof.json"
_STAGE_PREFIX = ".gpuprof-"


@contextlib.contextmanager
def replacing(folder: Path, tables: Iterable[str]) -> Iterator[Path]:
    """An empty folder to fill with a subfolder for some of `tables`, which then move to `folder`.

    Every one of `tables` that an earlier export left goes, since this one may lack it. If the block
    fails, `folder` stays as it was.
    """
    names = set(tables)
    _earlier_export(folder, names)
    created = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=_STAGE_PREFIX, dir=folder) as stage:
            new, old = Path(stage, "new"), Path(stage, "old")
            new.mkdir()
            old.mkdir()
            yield new
            written = list(new.iterdir())
            sizes = {name: (new / name).stat().st_size for name in _files_in(new, written)}
            (new / MANIFEST).write_text(json.dumps({"files": sizes}, indent=1))
            # It is checked again, since writing took time. All the old go before any new come, so
            # that a crash between two renames leaves tables of one export only.
            for entry in _earlier_export(folder, names):
                entry.rename(old / entry.name)
            for entry in [new / MANIFEST, *written]:
                entry.rename(folder / entry.name)
    except BaseException:
        if created:
            with contextlib.suppress(OSError):
                folder.rmdir()
        raise


def _earlier_export(folder: Path, tables: set[str]) -> list[Path]:
    """The tables' subfolders that exist. Raises Error if they hold what no export wrote."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise Error(f"{str(folder)!r} is not a folder. Name a folder for the tables.")
    sizes = _read_manifest(folder)
    names = tables | {name.split("/")[0] for name in sizes}
    entries = [entry for entry in folder.glob("*") if entry.name in names]
    for name in _files_in(folder, entries):
        path = folder / name
        if path.is_symlink() or sizes.get(name) != path.stat().st_size:
            raise _in_the_way(path)
    return entries


def _read_manifest(folder: Path) -> dict[str, int]:
    """The size of each file of the export that is there."""
    path = folder / MANIFEST
    if not os.path.lexists(path):
        return {}
    try:
        return dict(json.loads(path.read_text())["files"])
    except (ValueError, KeyError, TypeError):
        raise _in_the_way(path) from None


def _files_in(root: Path, entries: Iterable[Path]) -> Iterator[str]:
    """All but folders, at any depth, as paths from `root`. Links are not followed."""
    for entry in sorted(entries):
        if entry.is_dir() and not entry.is_symlink():
            yield from _files_in(root, entry.iterdir())
        else:
            yield entry.relative_to(root).as_posix()


def _in_the_way(path: Path) -> Error:
    return Error(
        f"{str(path)!r} is in the way, and is not as an earlier export left it. "
        "Nothing was changed. Move it, or choose another folder."
    )
