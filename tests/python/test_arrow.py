"""to_arrow and to_pandas, judged by dump's JSON and by the sources of the traced programs."""

import collections
import json
import shutil
import subprocess
from pathlib import Path

import generated_job
import gpuprof
import pandas
import pyarrow.parquet as pq
import pytest
from gpuprof import _columns, _command

SOURCE = Path(__file__).resolve().parents[2]
DATA = SOURCE / "tests/data"
# Between them, these have every table but those of OS calls, whose fields calls have too.
REAL_TRACES = [
    SOURCE / "examples/page_faults.gpuprof",
    DATA / "v1/ddp_nccl.gpuprof",
    DATA / "v1/early_graph_loop.gpuprof",
    DATA / "programs/known_loads.gpuprof",
    DATA / "programs/bad_launch.gpuprof",
    DATA / "counters/hot_lines.gpuprof",
    DATA / "counters/transposes.gpuprof",
    DATA / "nsys/known.sqlite",
    DATA / "nsys/graphs.sqlite",
]


def dumped(path, *flags):
    """dump's records, by the name of their table."""
    tables = collections.defaultdict(list)
    for line in _command.run(["dump", str(path), *flags]).stdout.split("\n")[:-1]:
        record = json.loads(line)
        kind = record.pop("type")
        tables[{"copy": "copies", "um": "um", "coverage": kind}.get(kind, kind + "s")].append(
            record
        )
    return tables


def assert_same_as_dump(tables, lines):
    del lines["coverage"]
    assert lines and lines.keys() <= tables.keys()
    for name in tables.keys() - {"coverage", "ranks"}:
        tables[name].validate(full=True)
        rows = tables[name].drop_columns("range_path").to_pylist()
        for row in rows:
            if "amount" in row:
                row["amount"] = float(f"{row['amount']:.15g}")  # as dump prints it
        assert rows == lines[name], name


@pytest.mark.parametrize("path", REAL_TRACES, ids=lambda path: path.name)
def test_the_tables_have_dumps_records_and_fields(path, tmp_path):
    trace = gpuprof.load(path)
    tables, lines = trace.to_arrow(), dumped(path)
    states = {row["name"]: row["state"] for row in lines["coverage"]}
    if tables["ranks"].num_rows == 1:
        assert {row["name"]: row["state"] for row in tables["coverage"].to_pylist()} == states
    assert_same_as_dump(tables, lines)

    trace.to_parquet(tmp_path)
    assert {folder.name for folder in tmp_path.glob("*/")} - {"_gpuprof.json"} == tables.keys()
    for name, table in tables.items():
        assert pq.read_table(tmp_path / name).to_pylist() == table.to_pylist(), name


def test_hostile_names_stay_text(build, tmp_path):
    path = tmp_path / "tangled.gpuprof"
    subprocess.run([build / "bin/write_tangled_trace", path], check=True)
    tables = gpuprof.load(path).to_arrow()
    assert_same_as_dump(tables, dumped(path))
    last = tables["kernels"].to_pylist()[-1]
    assert last["name"] == "'); DROP TABLE <&> \"\n\x1b[31m\u00e9"
    assert last["range_path"] == ["overlaps", "is overlapped"]


def test_a_table_of_several_batches_is_whole(tmp_path):
    steps = 3300  # of 10 kernels each, which are more than a batch holds
    job = generated_job.write(tmp_path / "job", 1, steps)
    with _columns.read([str(job)], ["kernels"]) as stream:
        assert [batch.rows.num_rows for batch in stream] == [32768, 233]
    kernels = gpuprof.load(job).to_arrow("kernels")
    columns = [kernels[key].to_pylist() for key in ("rank", "name", "range_path", "duration_ns")]
    columns[2] = map(tuple, columns[2])
    assert list(zip(*columns, strict=True)) == list(generated_job.kernels(1, steps))
    assert kernels["range"].null_count == 1
    assert kernels.group_by("name").aggregate([]).num_rows == 6


def test_a_trace_beyond_the_read_limit_gives_the_same_tables(tmp_path, monkeypatch):
    job = generated_job.write(tmp_path / "job", 3, 3000)
    (job / "rank1.gpuprof").unlink()
    shutil.copy(DATA / "counters/hot_lines.gpuprof", job)
    shutil.copy(DATA / "counters/transposes.gpuprof", job)
    whole, sliced = tmp_path / "whole", tmp_path / "sliced"
    gpuprof.load(job).to_parquet(whole)
    monkeypatch.setenv("GPUPROF_READ_LIMIT", "4M")
    gpuprof.load(job).to_parquet(sliced)
    # Coverage differs, since it names the checks that only a whole read can make.
    assert "read in parts" in str(pq.read_table(sliced / "coverage")["reason"].to_pylist())
    for name in ("kernels", "calls", "copies", "ranges", "stalls", "counters", "ranks"):
        table = pq.read_table(whole / name)
        assert table.num_rows > 0 and pq.read_table(sliced / name).equals(table), name


def test_a_range_is_the_end_of_its_own_path(tmp_path):
    ranges = gpuprof.load(generated_job.write(tmp_path / "job", 1, 1)).to_arrow("ranges")
    assert ranges["range_path"].to_pylist() == [["step"], ["step", "forward"], ["step", "backward"]]
    assert ranges["range"].to_pylist() == [None, "step", "step"]


def test_paths_are_spelled_as_in_the_range_tree():
    path = DATA / "v1/ddp_nccl.gpuprof"
    ranges = gpuprof.load(path).to_arrow("ranges")["range_path"].to_pylist()
    tree = generated_job.stats(path, "range_tree:full")
    names = {(row["Level"], row["Range"].strip()) for row in tree if row["Instances"]}
    assert any(name.startswith("NCCL:") for _, name in names)
    assert names >= {(len(path) - 1, path[-1].strip()) for path in ranges}


def test_what_was_not_recorded_is_no_empty_table():
    trace = gpuprof.load(SOURCE / "examples/page_faults.gpuprof")
    with pytest.raises(gpuprof.Error, match="'os_calls' is off .* --osrt"):
        trace.to_arrow("os_calls")
    assert "os_calls" not in trace.to_pandas()
    assert trace.to_arrow("memsets").num_rows == 0


def test_a_filter_makes_the_tables_partial(tmp_path):
    job = generated_job.write(tmp_path / "job", 2, 3)
    assert gpuprof.load(job).to_pandas("kernels").attrs == {"coverage": "complete", "notes": []}
    tables = gpuprof.load(job).to_arrow(range="backward")
    assert tables["kernels"].num_rows == 2 * 3 * 4
    assert tables["kernels"].schema.metadata[b"coverage"] == b"partial"
    assert set(tables["coverage"]["state"].to_pylist()) == {"partial", "off"}
    assert_same_as_dump(tables, dumped(job, "--range=backward"))


def test_frames_keep_whole_numbers_beside_nulls():
    um = gpuprof.load(SOURCE / "examples/page_faults.gpuprof").to_pandas("um")
    assert um["bytes"].dtype == pandas.Int64Dtype()
    faults = um[um["name"] == "cpu_fault"]
    assert len(faults) > 0 and faults["bytes"].isna().all() and (faults["faults"] == 1).all()


def test_mistakes_are_named():
    trace = gpuprof.load(SOURCE / "examples/page_faults.gpuprof")
    with pytest.raises(gpuprof.Error, match="no table 'kernel'. Choose from .* kernels"):
        trace.to_arrow("kernel")
    with pytest.raises(gpuprof.Error, match="never_opened"):
        trace.to_arrow("kernels", range="never_opened")
    with pytest.raises(gpuprof.Error, match="LICENSE.* is not a gpuprof trace"):
        gpuprof.load(SOURCE / "LICENSE").to_arrow()


def test_the_manual_names_every_table_and_column():
    manual = (SOURCE / "docs/export.md").read_text() + (SOURCE / "docs/dataframes.md").read_text()
    for table, schema in _columns.schemas().items():
        for name in (table, *schema.names):
            assert f"`{name}`" in manual
