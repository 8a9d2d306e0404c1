"""Wraps the command's columns as Arrow batches. lib/convert/column_stream.h defines the stream."""

from __future__ import annotations

import array
import contextlib
import fcntl
import functools
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import pyarrow as pa

from . import _command
from ._errors import Error

ALL_TABLES = "all"

TEXT = pa.dictionary(pa.int32(), pa.string())
XYZ = pa.list_(pa.field("element", pa.int64(), nullable=False))
TEXTS = pa.list_(pa.field("element", TEXT, nullable=False))
_TYPES = {
    "int": pa.int64(),
    "bool": pa.bool_(),
    "real": pa.float64(),
    "text": TEXT,
    "xyz": XYZ,
    "texts": TEXTS,
}

_PIPE_BYTES = 1 << 20


@dataclass(frozen=True)
class Coverage:
    """How much of one table's sources a trace holds."""

    state: str
    notes: list[str]

    @property
    def recorded(self) -> bool:
        return self.state in ("complete", "partial")


@dataclass(frozen=True)
class Batch:
    table: str
    rank: int | None  # of all its rows, except in the table "ranks"
    rows: pa.RecordBatch


class ColumnStream:
    """What the command says of a trace, and then its batches."""

    def __init__(self, source: IO[bytes], tables: Sequence[str]) -> None:
        self._source = source
        schemas = _parse_schemas(source.readline())
        facts = json.loads(source.readline())
        self.origin_ns: int = facts["origin_ns"]
        self.first_rank: int | None = facts["first_rank"]  # None unless every process has one
        self.rankless_coverage: bool = facts["rankless_coverage"]
        self.any_recording: bool = facts["any_recording"]
        self.gaps: str = facts["gaps"]  # those of no one process
        self.schemas = schemas if ALL_TABLES in tables else {name: schemas[name] for name in tables}
        # The tables that describe the others lack nothing themselves.
        whole = {"state": "complete", "notes": []}
        self.coverage = {
            name: Coverage(**facts["tables"].get(name, whole)) for name in self.schemas
        }

    def recorded_tables(self) -> list[str]:
        return [name for name, coverage in self.coverage.items() if coverage.recorded]

    def __iter__(self) -> Iterator[Batch]:
        while line := self._source.readline():
            head = json.loads(line)
            buffers = self._read_buffers(head["buffers"])
            schema = self.schemas[head["table"]]
            columns = [_wrap(field.type, head["rows"], buffers) for field in schema]
            rows = pa.RecordBatch.from_arrays(columns, schema=schema)
            yield Batch(head["table"], head["rank"], rows)

    def _read_buffers(self, sizes: list[int]) -> Iterator[pa.Buffer]:
        padded = [size + -size % 8 for size in sizes]
        block = pa.allocate_buffer(sum(padded))
        if self._source.readinto(block) != block.size:  # type: ignore[attr-defined]
            raise Error("The gpuprof command's output ended in the middle of a batch.")
        buffers, offset = [], 0
        for size, step in zip(sizes, padded, strict=True):
            buffers.append(block.slice(offset, size))
            offset += step
        return iter(buffers)


@contextlib.contextmanager
def read(
    paths: Sequence[str], tables: Sequence[str], filters: dict[str, object] | None = None
) -> Iterator[ColumnStream]:
    """The tables of these traces. Take all the batches, or leave by an exception."""
    chosen = [f"--columns={table}" for table in tables]
    with _command.stream(["dump", *paths, *chosen, *_command.flags(filters or {})]) as source:
        # With a larger pipe, the two ends take turns less often. The system may refuse it.
        with contextlib.suppress(OSError):
            fcntl.fcntl(source, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        yield ColumnStream(source, tables)


@functools.cache
def schemas() -> dict[str, pa.Schema]:
    return _parse_schemas(_command.run(["dump", os.devnull, "--columns=schemas"]).stdout)


def check_table_name(table: str) -> None:
    if table not in schemas():
        raise Error(f"There is no table {table!r}. Choose from {', '.join(schemas())}.")


def not_recorded(table: str, coverage: Coverage, where: str = "this trace") -> Error:
    """An empty table would say that nothing happened."""
    return Error(f"The table {table!r} is {coverage.state} in {where}. {' '.join(coverage.notes)}")


def _parse_schemas(line: bytes | str) -> dict[str, pa.Schema]:
    return {
        table: pa.schema([pa.field(key, _TYPES[kind], nullable) for key, kind, nullable in columns])
        for table, columns in json.loads(line)["schemas"].items()
    }


def _wrap(kind: pa.DataType, rows: int, buffers: Iterator[pa.Buffer]) -> pa.Array:
    """The next column, without a copy."""
    validity = next(buffers) or None
    if kind == TEXT:
        return _wrap_text(validity, _for_each_row(next(buffers), pa.int32(), rows), buffers)
    if kind == TEXTS:
        offsets = next(buffers)
        names = _wrap_text(None, next(buffers), buffers)
        return pa.Array.from_buffers(kind, rows, [validity, offsets], children=[names])
    if kind == XYZ:
        extents = pa.Array.from_buffers(pa.int64(), 3 * rows, [None, next(buffers)])
        offsets = _offsets_of_triples(1 << (rows - 1).bit_length())
        return pa.Array.from_buffers(kind, rows, [validity, offsets], children=[extents])
    values = _for_each_row(next(buffers), kind, rows) if kind == pa.int64() else next(buffers)
    return pa.Array.from_buffers(kind, rows, [validity, values])


def _for_each_row(values: pa.Buffer, kind: pa.DataType, rows: int) -> pa.Buffer:
    """The stream gives a value only once if all rows have it."""
    if values.size > kind.byte_width:
        return values
    return _repeated(values.to_pybytes(), rows)


@functools.lru_cache(maxsize=32)
def _repeated(value: bytes, rows: int) -> pa.Buffer:
    return pa.py_buffer(value * rows)


def _wrap_text(
    validity: pa.Buffer | None, indices: pa.Buffer, buffers: Iterator[pa.Buffer]
) -> pa.Array:
    offsets, text = next(buffers), next(buffers)
    dictionary = pa.Array.from_buffers(pa.string(), offsets.size // 4 - 1, [None, offsets, text])
    return pa.DictionaryArray.from_buffers(TEXT, indices.size // 4, [validity, indices], dictionary)


@functools.cache
def _offsets_of_triples(most_rows: int) -> pa.Buffer:
    """0, 3, 6 and so on. Callers round `most_rows` up, so that few of these are made."""
    return pa.py_buffer(array.array("i", range(0, 3 * most_rows + 1, 3)))
