"""spark.read.format("gpuprof"): one table of records, with a task for each trace file."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from . import _columns, _command
from ._errors import Error

_OPTIONS = ("path", "paths", "table", "columns", "skip_unrecorded")
# A command line has room for only so many.
_PATHS_LISTED_AT_ONCE = 1000

# A task sees one file alone, so each row says which, when its times begin, and how whole it is.
_FILE_FIELDS = [
    pa.field("trace_file", _columns.TEXT),
    pa.field("origin_ns", pa.int64()),
    pa.field("coverage", _columns.TEXT),
]

# Spark takes no dictionaries, and spelling their text out can make a batch far larger.
_TEXT_BYTES_IN_SLICE = 16 << 20


class TraceSource(DataSource):
    """docs/dataframes.md gives the options."""

    @classmethod
    def name(cls) -> str:
        return "gpuprof"

    def schema(self) -> StructType:
        return from_arrow_schema(_schema_of(self.options))

    def reader(self, schema: StructType) -> DataSourceReader:
        return _TraceReader(self.options, schema.fieldNames())


class FileReader(DataSourceReader):
    """Has a partition for each file that the options name."""

    def __init__(self, options: Mapping[str, str]) -> None:
        named = json.loads(options.get("paths", "[]"))
        if "path" in options:
            named.append(options["path"])
        self._files = trace_files(named)

    def partitions(self) -> Sequence[InputPartition]:
        return [InputPartition(path) for path in self._files]


def trace_files(paths: Sequence[str]) -> list[str]:
    """The files that the command would read for these paths, each once."""
    if not paths:
        raise Error("There is nothing to load. Give a folder of traces.")
    existing = []
    for given in paths:
        path = os.path.abspath(os.path.expanduser(given.removeprefix("file://")))
        if not os.path.exists(path):
            raise Error(
                f"There is no file or folder {given!r}. "
                "Traces must be mounted at one path on the driver and on every executor."
            )
        existing.append(path)
    files: dict[str, str] = {}
    for first in range(0, len(existing), _PATHS_LISTED_AT_ONCE):
        for file in _listed_by_command(existing[first : first + _PATHS_LISTED_AT_ONCE]):
            files.setdefault(os.path.realpath(file), file)
    return list(files.values())


def as_one_of_many(path: str) -> list[str]:
    """The command's arguments for one file of a job.

    It refuses a lone file that is empty, but among several takes it for a rank that died at once.
    A file that is named twice is read once.
    """
    return [path, path]


def _listed_by_command(paths: Sequence[str]) -> list[str]:
    """It tells other tools' traces by their content, and leaves out copies."""
    with _command.stream(["dump", *paths, "--columns=files"]) as names:
        return [os.fsdecode(name) for name in names.read().split(b"\0") if name]


class _TraceReader(FileReader):
    def __init__(self, options: Mapping[str, str], columns: list[str]) -> None:
        super().__init__(options)
        self._table = options.get("table", "kernels")
        self._schema = _with_columns(_schema_of(options), columns)
        skip = options.get("skip_unrecorded", "false").lower()
        if skip not in ("true", "false"):
            raise Error(f"skip_unrecorded cannot be {skip!r}. Give true or false.")
        self._skip_unrecorded = skip == "true"

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        path: str = partition.value
        with _columns.read(as_one_of_many(path), [self._table]) as stream:
            coverage = stream.coverage[self._table]
            # A rank that died before it recorded anything is like a missing one, and stops no read.
            if stream.any_recording and not coverage.recorded and not self._skip_unrecorded:
                refusal = _columns.not_recorded(self._table, coverage, repr(path))
                raise Error(f"{refusal} To read the other files, set the option skip_unrecorded.")
            values: list[str | int] = [path, stream.origin_ns, coverage.state]
            for batch in stream:
                rows = batch.rows
                for field, value in zip(_FILE_FIELDS, values, strict=True):
                    rows = rows.append_column(field, _constant(value, rows.num_rows))
                yield from self._spelled_out(rows.select(self._schema.names))

    def _spelled_out(self, rows: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        row_bytes = sum(map(_longest_text, rows.columns))
        step = max(1, _TEXT_BYTES_IN_SLICE // max(1, row_bytes))
        for start in range(0, rows.num_rows, step):
            yield rows.slice(start, step).cast(self._schema)


def _constant(value: str | int, rows: int) -> pa.Array:
    if isinstance(value, int):
        return pa.repeat(value, rows)
    return pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int32()), rows), [value])


def _longest_text(column: pa.Array) -> int:
    """The most bytes of text that one row can have."""
    if column.type == _columns.TEXT:
        return pc.max(pc.binary_length(column.dictionary)).as_py() or 0
    if column.type == _columns.TEXTS:
        return (pc.max(pc.list_value_length(column)).as_py() or 0) * _longest_text(column.values)
    return 0


def _schema_of(options: Mapping[str, str]) -> pa.Schema:
    for option in options:
        if option.lower() not in _OPTIONS:
            raise Error(f"There is no option {option!r}. Choose from {', '.join(_OPTIONS[2:])}.")
    table = options.get("table", "kernels")
    _columns.check_table_name(table)
    plain = {
        _columns.TEXT: pa.string(),
        _columns.TEXTS: pa.list_(pa.field("element", pa.string())),
        _columns.XYZ: pa.list_(pa.field("element", pa.int64())),
    }
    fields = [*_columns.schemas()[table], *_FILE_FIELDS]
    schema = pa.schema([(field.name, plain.get(field.type, field.type)) for field in fields])
    if "columns" not in options:
        return schema
    return _with_columns(schema, [name.strip() for name in options["columns"].split(",")])


def _with_columns(schema: pa.Schema, names: list[str]) -> pa.Schema:
    for name in names:
        if name not in schema.names:
            raise Error(f"There is no column {name!r}. Choose from {', '.join(schema.names)}.")
    return pa.schema([schema.field(name) for name in names])
