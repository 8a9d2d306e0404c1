"""Each file's own reports, as rows that Spark can add up. The command makes the reports."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from . import _columns, _command
from ._spark_source import FileReader, as_one_of_many

Row = dict[str, Any]

# Our names for the reports' columns.
KERNEL_NUMBERS = {
    "instances": "Instances",
    "total_ns": "Total Time (ns)",
    "avg_ns": "Avg (ns)",
    "min_ns": "Min (ns)",
    "max_ns": "Max (ns)",
}
RANGE_NUMBERS = {
    "instances": "Instances",
    "total_ns": "Total Time (ns)",
    "self_ns": "Self Time (ns)",
    "kernels": "Kernels",
    "memory_ops": "Memory Ops",
    "bytes": "Bytes (B)",
    "gpu_ns": "Summed GPU Time (ns)",
}
RANK_NUMBERS = {"kernels": "Kernels", "gpu_ns": "Summed Time (ns)", "busy_ns": "Busy Time (ns)"}

_REPORTS = "cuda_gpu_kern_sum:full:rows=-1,range_tree:full:rows=-1,rank_sum:rows=-1"
_MAX_INDENT = 16  # levels, of two spaces each, in range_tree

# One pass over the files gives all three tables, so they share a schema. `part` tells them apart.
_SCHEMA = pa.schema(
    {
        **dict.fromkeys(["part", "name", "host", "coverage", "reason", "trace_file"], pa.string()),
        **dict.fromkeys(["rank", "pid", "job_size", "start_ns", "end_ns"], pa.int64()),
        **dict.fromkeys([*KERNEL_NUMBERS, *RANGE_NUMBERS, *RANK_NUMBERS], pa.int64()),
        "avg_ns": pa.float64(),
        "range_path": pa.list_(pa.string()),
        "driver_only": pa.bool_(),
        "kernel_coverage": pa.string(),
        "range_coverage": pa.string(),
    }
)


class SumSource(DataSource):
    @classmethod
    def name(cls) -> str:
        return "gpuprof_sums"

    def schema(self) -> StructType:
        return from_arrow_schema(_SCHEMA)

    def reader(self, schema: StructType) -> DataSourceReader:
        return _SumReader(self.options)


class _SumReader(FileReader):
    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        yield pa.RecordBatch.from_pylist(sums_of_file(partition.value), _SCHEMA)


def sums_of_file(path: str) -> list[Row]:
    words = ["stats", *as_one_of_many(path), "--format=json", f"--report={_REPORTS}"]
    kernels, ranges, loads = json.loads(_command.run(words).stdout)["tables"]
    states = {"kernel_coverage": kernels["coverage"], "range_coverage": ranges["coverage"]}
    return [
        *({"part": "kernel", **row} for row in _kernel_rows(kernels["rows"])),
        *({"part": "range", **row} for row in _range_rows(ranges["rows"])),
        *({"part": "rank", **row, **states} for row in _rank_rows(path, loads["rows"])),
    ]


def _renamed(row: Row, names: dict[str, str]) -> Row:
    return {ours: row[theirs] for ours, theirs in names.items()}


def _kernel_rows(report: list[Row]) -> Iterator[Row]:
    for row in report:
        yield {"name": row["Name"], **_renamed(row, KERNEL_NUMBERS)}


def _range_rows(report: list[Row]) -> Iterator[Row]:
    """range_tree lists each range after its parent, so the paths follow from the levels."""
    path: list[str] = []
    for row in report:
        level, numbers = row["Level"], _renamed(row, RANGE_NUMBERS)
        if level is None:  # such as "(no range)"
            yield {"name": row["Range"], **numbers}
            continue
        path = [*path[:level], row["Range"][2 * min(level, _MAX_INDENT) :]]
        yield {"name": path[-1], "range_path": path, **numbers}


def _rank_rows(path: str, report: list[Row]) -> Iterator[Row]:
    """One for each process in the file, or else one for the file. Times are since the epoch."""
    with _columns.read(as_one_of_many(path), ["ranks"]) as stream:
        listed = [row for batch in stream for row in batch.rows.to_pylist()]
    # What this file takes for a missing rank may be in another.
    processes = [row for row in listed if row["pid"] is not None] or listed
    loads: dict[tuple[object, ...], list[Row]] = {}
    for row in report:
        loads.setdefault((row["Rank"], row["Host"] or None, row["PID"]), []).append(row)

    for process in processes:
        process.update(trace_file=path, coverage=process.pop("state"))
        for edge in ("start_ns", "end_ns"):
            if process[edge] is not None:
                process[edge] += stream.origin_ns
        if own := loads.get((process["rank"], process["host"], process["pid"])):
            process.update(_renamed(own.pop(0), RANK_NUMBERS))
        if stream.gaps and process["pid"] is not None:
            add_doubt(process, stream.gaps)
        yield process


def add_doubt(rank: Row, reason: str) -> None:
    if rank["coverage"] == "complete":
        rank["coverage"] = "partial"
    rank["reason"] = f"{rank['reason']} {reason}" if rank["reason"] else reason
