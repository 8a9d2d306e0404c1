"""A trace's records as Arrow tables and pandas frames."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pyarrow as pa

from . import _columns

if TYPE_CHECKING:
    import pandas


def tables(
    paths: Sequence[str], table: str | None, filters: dict[str, object]
) -> dict[str, pa.Table]:
    """That table, which must have been recorded, or else all that were."""
    if table is not None:
        _columns.check_table_name(table)
    with _columns.read(paths, [table or _columns.ALL_TABLES], filters) as stream:
        batches: dict[str, list[pa.RecordBatch]] = {name: [] for name in stream.recorded_tables()}
        for batch in stream:
            batches[batch.table].append(batch.rows)
    if table is not None and table not in batches:
        raise _columns.not_recorded(table, stream.coverage[table])
    result = {}
    for name, parts in batches.items():
        coverage = stream.coverage[name]
        metadata = {"coverage": coverage.state, "notes": json.dumps(coverage.notes)}
        # Each batch has a dictionary of its own, and pyarrow groups only by a shared one.
        joined = pa.Table.from_batches(parts, stream.schemas[name]).unify_dictionaries()
        result[name] = joined.replace_schema_metadata(metadata)
    return result


def frames(
    paths: Sequence[str], table: str | None, filters: dict[str, object]
) -> dict[str, pandas.DataFrame]:
    import pandas

    # By default, whole numbers beside a null would become floats, and lose their last digits.
    whole_numbers = {pa.int64(): pandas.Int64Dtype()}
    result = {}
    for name, rows in tables(paths, table, filters).items():
        frame = rows.to_pandas(types_mapper=whole_numbers.get)
        metadata = rows.schema.metadata
        frame.attrs["coverage"] = metadata[b"coverage"].decode()
        frame.attrs["notes"] = json.loads(metadata[b"notes"])
        result[name] = frame
    return result
