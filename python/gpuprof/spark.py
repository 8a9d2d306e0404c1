"""The kernel, range and rank tables of a whole job, made on a Spark cluster.

    python -m gpuprof.spark /shared/job --master spark://head:7077 -o /shared/tables

Every executor needs this package, and the traces at the same path. See docs/dataframes.md.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f

from . import _spark_ranks
from ._errors import Error
from ._spark_source import TraceSource, trace_files
from ._spark_sums import RANGE_NUMBERS, RANK_NUMBERS, SumSource

__all__ = ["JobTables", "job_tables", "register"]

_RANK_SCHEMA = pa.schema(
    {
        "rank": pa.int64(),
        "host": pa.string(),
        "pid": pa.int64(),
        "coverage": pa.string(),
        **dict.fromkeys(RANK_NUMBERS, pa.int64()),
        "reason": pa.string(),
        "trace_file": pa.string(),
    }
)
_ROWS_SHOWN = 20


class JobTables(NamedTuple):
    """Each has a column `coverage`. A missing rank has a row in `ranks`, and makes all partial."""

    kernels: DataFrame
    ranges: DataFrame
    ranks: DataFrame


def register(spark: SparkSession) -> None:
    """Makes format("gpuprof") known, where Spark has not found it in the installed package."""
    spark.dataSource.register(TraceSource)


def job_tables(spark: SparkSession, *paths: str | os.PathLike[str]) -> JobTables:
    """Summarizes each file in a task of its own, once, and adds up the results."""
    files = trace_files([os.fspath(path) for path in paths])
    spark.dataSource.register(SumSource)
    parts = spark.read.format(SumSource.name()).load(files)
    # A task for each file is right for reading, but the sums are small and are read three times.
    parts = parts.repartition(1 + len(files) // 1000).cache()

    processes = parts.where(parts.part == "rank").toArrow().to_pylist()
    ranks = _spark_ranks.rank_rows(processes)
    kernels = _add_up_kernels(parts.where(parts.part == "kernel"))
    ranges = _add_up_ranges(parts.where(parts.part == "range"))
    states = [
        f.lit(_spark_ranks.coverage_of_job(ranks, key))
        for key in ("kernel_coverage", "range_coverage")
    ]
    return JobTables(
        kernels.withColumn("coverage", states[0]),
        ranges.withColumn("coverage", states[1]),
        spark.createDataFrame(pa.Table.from_pylist(ranks, _RANK_SCHEMA)),
    )


def _add_up_kernels(parts: DataFrame) -> DataFrame:
    # A file in which no instance has a time has no average, and must not pull the job's down.
    weight = f.when(parts.avg_ns.isNotNull(), parts.instances)
    sums = parts.groupBy("name").agg(
        f.sum("instances").alias("instances"),
        f.sum("total_ns").alias("total_ns"),
        f.round(f.sum(parts.avg_ns * weight) / f.sum(weight), 1).alias("avg_ns"),
        f.min("min_ns").alias("min_ns"),
        f.max("max_ns").alias("max_ns"),
    )
    return sums.orderBy(f.desc("total_ns"), "name")


def _add_up_ranges(parts: DataFrame) -> DataFrame:
    sums = [f.sum(number).alias(number) for number in RANGE_NUMBERS]
    by_path = parts.groupBy("range_path", "name").agg(*sums)
    return by_path.orderBy(f.asc_nulls_last("range_path"), "name")


def _show(tables: JobTables) -> None:
    # The ranks that lack something come first, so that no limit of rows hides them.
    ranks = tables.ranks.orderBy(f.col("coverage") == "complete", f.desc("busy_ns"), "rank")
    for name, table in tables._replace(ranks=ranks.drop("trace_file"))._asdict().items():
        print(f"{name}:")
        table.show(_ROWS_SHOWN, truncate=60)


def _session(master: str | None) -> contextlib.AbstractContextManager[SparkSession]:
    """The caller's, or else a new one that stops with the block, before Java's exit can race it."""
    if (active := SparkSession.getActiveSession()) is not None:
        return contextlib.nullcontext(active)
    builder = SparkSession.builder.appName("gpuprof")
    return (builder.master(master) if master else builder).getOrCreate()


def main(words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m gpuprof.spark",
        description="Prints the kernel, range and rank tables of a whole job.",
    )
    parser.add_argument("traces", nargs="+", metavar="TRACE", help="a folder of traces, or a file")
    parser.add_argument("--master", metavar="URL", help="the cluster; otherwise Spark's default")
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        help="also write them whole, as Parquet, to this new folder",
    )
    arguments = parser.parse_args(words)
    try:
        # These mistakes are found before the cluster has done any work.
        trace_files(arguments.traces)
        if arguments.output is not None and os.path.lexists(arguments.output):
            raise Error(f"{arguments.output!r} exists already. Name a new folder for the tables.")
        with _session(arguments.master) as spark:
            tables = job_tables(spark, *arguments.traces)
            if arguments.output is not None:
                for name, table in tables._asdict().items():
                    table.coalesce(1).write.parquet(f"{arguments.output}/{name}")
            _show(tables)
    except (Error, PySparkException) as error:
        print(f"gpuprof: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
