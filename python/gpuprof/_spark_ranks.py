"""What only the whole job shows: the ranks that no file holds, and those that two files hold."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

from ._spark_sums import Row, add_doubt

# A job's size comes from a variable, and may be absurd.
_MAX_MISSING_ROWS = 1 << 17


def rank_rows(processes: list[Row]) -> list[Row]:
    """From each file's rows, those of the job, in the order of their ranks."""
    rows = _without_helpers(processes)
    _doubt_overlaps(rows)
    rows += _missing_ranks(rows)
    return sorted(rows, key=lambda row: (row["rank"] is None, row["rank"]))


def coverage_of_job(ranks: list[Row], key: str) -> str:
    """A table's state over the job, where `key` gives its state in each file."""
    states = {row.get(key, "unavailable") for row in ranks}
    if states.isdisjoint({"complete", "partial"}):
        return "off" if states == {"off"} else "unavailable"
    whole = states == {"complete"} and not any(row.get("overlaps") for row in ranks)
    return "complete" if whole else "partial"


def _without_helpers(processes: list[Row]) -> list[Row]:
    """As in `gpuprof stats`, an idle rank is news, but a launcher or a rank's helper is not."""
    workers = [row for row in processes if not row["driver_only"]]
    if not workers:
        return processes
    accounted_for = {None, *(row["rank"] for row in workers)}
    return [row for row in processes if not row["driver_only"] or row["rank"] not in accounted_for]


def _doubt_overlaps(rows: Iterable[Row]) -> None:
    """Snapshots and copies repeat records, which only a reader of both files can leave out."""
    latest: dict[tuple[object, ...], Row] = {}  # of each process, the row that ends last
    timed = (row for row in rows if row["start_ns"] is not None)
    for row in sorted(timed, key=lambda row: row["start_ns"]):
        process = (row["rank"], row["host"], row["pid"])
        earlier = latest.setdefault(process, row)
        if earlier["trace_file"] != row["trace_file"] and row["start_ns"] < _end_of(earlier):
            row["overlaps"] = True
            add_doubt(
                row,
                f"{earlier['trace_file']} holds this process at the same time, so its records may "
                "count twice. Merge the two files with `gpuprof export`.",
            )
        if _end_of(row) > _end_of(earlier):
            latest[process] = row


def _end_of(row: Row) -> float:
    return float("inf") if row["end_ns"] is None else int(row["end_ns"])


def _missing_ranks(rows: list[Row]) -> list[Row]:
    present = {row["rank"] for row in rows}
    size = max(row["job_size"] or 0 for row in rows)
    missing = (rank for rank in range(size) if rank not in present)
    return [
        {"rank": rank, "coverage": "unavailable", "reason": "This rank's trace is missing."}
        for rank in itertools.islice(missing, _MAX_MISSING_ROWS)
    ]
