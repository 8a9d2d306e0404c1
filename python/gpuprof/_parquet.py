"""A trace's records as a folder of Parquet tables, partitioned by rank."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from . import _columns, _export_folder
from ._errors import Error

_SELDOM_REPEATED = ("start_ns", "duration_ns", "correlation")


def write(paths: Sequence[str], folder: Path, filters: dict[str, object]) -> None:
    try:
        with (
            _export_folder.replacing(folder, _columns.schemas()) as stage,
            _columns.read(paths, [_columns.ALL_TABLES], filters) as stream,
        ):
            _write_tables(stream, stage)
    except OSError as error:
        raise Error(f"Cannot write the tables to {str(folder)!r}: {error}") from error


def _write_tables(stream: _columns.ColumnStream, folder: Path) -> None:
    with contextlib.ExitStack() as open_files:
        writers = {}
        for name in stream.recorded_tables():
            by_rank = _is_partitioned(stream, name)
            writers[name] = _TableWriter(folder / name, stream.schemas[name], by_rank)
            open_files.callback(writers[name].close)
        _write_while_reading(stream, writers)
        for writer in writers.values():
            writer.ensure_a_file(stream.first_rank)


def _write_while_reading(stream: _columns.ColumnStream, writers: dict[str, _TableWriter]) -> None:
    """Encodes each batch while the command makes the next, which the pipe is too small to hold."""
    with ThreadPoolExecutor(max_workers=1) as encoder:
        written = None
        for batch in stream:
            if written is not None:
                written.result()
            written = encoder.submit(writers[batch.table].write, batch.rank, batch.rows)
        if written is not None:
            written.result()


def _is_partitioned(stream: _columns.ColumnStream, table: str) -> bool:
    """Only if every row has a rank. Hive has a partition for null, but pandas fails on it, and
    DuckDB then takes ranks for text. "ranks" would have a file for each row."""
    if table == "ranks" or (table == "coverage" and stream.rankless_coverage):
        return False
    return stream.first_rank is not None


class _TableWriter:
    """Writes each batch as a row group, and has one file open at a time."""

    def __init__(self, folder: Path, schema: pa.Schema, by_rank: bool) -> None:
        self._folder = folder
        self._by_rank = by_rank
        # A partition's value is in its path alone, or readers would find the column twice.
        self._schema = schema.remove(schema.get_field_index("rank")) if by_rank else schema
        self._files_in: collections.Counter[Path] = collections.Counter()
        self._rank: int | None = None
        self._file: pq.ParquetWriter | None = None

    def write(self, rank: int | None, rows: pa.RecordBatch) -> None:
        if self._file is None or rank != self._rank:
            self._file = self._open(rank)
        self._file.write_batch(rows.select(self._schema.names))

    def ensure_a_file(self, rank: int | None) -> None:
        """A table without rows still has columns, which readers learn from an empty file."""
        if not self._files_in:
            self._file = self._open(rank)

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def _open(self, rank: int | None) -> pq.ParquetWriter:
        self.close()
        self._rank = rank
        folder = self._folder / f"rank={rank}" if self._by_rank else self._folder
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"part-{self._files_in[folder]}.parquet"
        self._files_in[folder] += 1
        return pq.ParquetWriter(path, self._schema, **_writer_options(self._schema))


def _writer_options(schema: pa.Schema) -> dict[str, object]:
    """Beside pyarrow's defaults, these take a third of the time and a quarter of the space."""
    seldom_repeated = [name for name in _SELDOM_REPEATED if name in schema.names]
    repeated = [
        f"{field.name}.list.element" if pa.types.is_list(field.type) else field.name
        for field in schema
        if field.name not in seldom_repeated
    ]
    return {
        "use_dictionary": repeated,
        "column_encoding": dict.fromkeys(seldom_repeated, "DELTA_BINARY_PACKED"),
        # Rows are in order of time, so only its bounds let a query skip any.
        "write_statistics": ["start_ns"],
        "write_batch_size": 1 << 14,
        # Without Arrow's schema, text reads back as text. With it, each row group would bring its
        # own dictionary, by which pyarrow cannot group.
        "store_schema": False,
    }
