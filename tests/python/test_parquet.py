"""to_parquet, read by DuckDB and pandas, and what it does to its folder."""

import resource
import shutil
import signal

import duckdb
import generated_job
import gpuprof
import pandas
import pytest

RANKS, STEPS = 200, 8


def query(folder, sql):
    """{kernels} and so on stand for the folder's tables."""
    tables = {table.name: f"'{table}/**/*.parquet'" for table in folder.iterdir()}
    return duckdb.sql(sql.format(**tables)).fetchall()


def totals(folder, table, key):
    rows = query(folder, f"SELECT {key}, count(*), sum(duration_ns) FROM {{{table}}} GROUP BY 1")
    return {group: (count, total) for group, count, total in rows}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def job(tmp_path):
    return generated_job.write(tmp_path / "job", 4, STEPS)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_duckdb_agrees_with_stats_and_with_the_jobs_source(tmp_path, out):
    job = generated_job.write(tmp_path / "job", RANKS, STEPS)
    gpuprof.load(job).to_parquet(out)
    assert len(list(out.glob("kernels/rank=*"))) == RANKS

    by_name = totals(out, "kernels", "name")
    assert by_name == generated_job.kernel_totals(RANKS, STEPS, "name")
    assert by_name == generated_job.stats_totals(job, "cuda_gpu_kern_sum")
    assert totals(out, "kernels", "rank") == generated_job.kernel_totals(RANKS, STEPS, "rank")
    by_path = generated_job.kernel_totals(RANKS, STEPS, "range_path")
    assert totals(out, "kernels", "array_to_string(range_path, '/')") == {
        "/".join(path): sums for path, sums in by_path.items()
    }
    assert totals(out, "ranges", "':' || name") == generated_job.stats_totals(
        job, "nvtx_sum", key="Range"
    )
    assert totals(out, "calls", "split_part(name, '_v', 1)") == generated_job.stats_totals(
        job, "cuda_api_sum", count="Num Calls"
    )
    work = """SELECT rank, count(name), sum(duration_ns)
              FROM (FROM {kernels} UNION ALL BY NAME FROM {copies}) GROUP BY 1"""
    assert {
        rank: (count, ns) for rank, count, ns in query(out, work)
    } == generated_job.stats_totals(job, "rank_sum", "Rank", "Kernels", "Summed Time (ns)")
    assert query(out, "SELECT sum(bytes) FROM {copies}") == [(RANKS * STEPS * 4096,)]


def test_a_missing_or_cut_rank_stays_visible(job, out):
    (job / "rank0.gpuprof").unlink()
    generated_job.cut(job / "rank2.gpuprof")
    gpuprof.load(job).to_parquet(out)
    states = [(0, "unavailable"), (1, "complete"), (2, "partial"), (3, "complete")]
    assert query(out, "SELECT rank, state FROM {ranks} ORDER BY 1") == states
    kernels = "SELECT rank, state FROM {coverage} WHERE name = 'kernels' ORDER BY 1"
    assert query(out, kernels) == states
    assert (out / "coverage/rank=0").is_dir()
    assert len(pandas.read_parquet(out / "coverage").query("name == 'kernels'")) == 4


def test_damage_that_belongs_to_no_rank_stays_visible(job, out):
    (job / "helper.gpuprof").touch()
    gpuprof.load(job).to_parquet(out)
    for table in ("{ranks}", "(FROM {coverage} WHERE name = 'kernels')"):
        [(rank, reason)] = query(out, f"SELECT rank, reason FROM {table} WHERE state = 'partial'")
        assert rank is None and "helper.gpuprof" in reason
    assert pandas.read_parquet(out / "coverage")["rank"].isna().any()


def test_a_process_without_a_rank_has_null(job, out, source):
    shutil.copy(source / "examples/page_faults.gpuprof", job)
    gpuprof.load(job).to_parquet(out)
    ranks = query(out, "SELECT DISTINCT rank FROM {kernels} ORDER BY 1")
    assert ranks == [(0,), (1,), (2,), (3,), (None,)]
    assert pandas.read_parquet(out / "kernels")["rank"].isna().any()


def test_none_is_an_empty_table_and_off_is_no_table(job, out):
    gpuprof.load(job).to_parquet(out)
    assert query(out, "SELECT count(bytes), count(rank) FROM {memsets}") == [(0, 0)]
    assert not (out / "os_calls").exists()
    assert query(out, "SELECT DISTINCT state FROM {coverage} WHERE name = 'os_calls'") == [("off",)]


def test_nothing_of_an_earlier_export_mixes_in(job, out, source):
    gpuprof.load(source / "tests/data/counters/hot_lines.gpuprof").to_parquet(out)
    assert (out / "stalls").exists()
    (out / "notes.txt").write_text("mine")
    gpuprof.load(job).to_parquet(out)
    gpuprof.load(job / "rank3.gpuprof").to_parquet(out)
    assert query(out, "SELECT rank, count(*) FROM {kernels} GROUP BY 1") == [(3, 1 + 10 * STEPS)]
    assert not (out / "stalls").exists() and not list(out.glob(".*"))
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    "name",
    ["kernels/rank=1/notes.txt", "kernels/rank=1/part-0.parquet", "stalls", "_gpuprof.json"],
)
def test_a_users_file_in_the_way_stops_it(job, out, name):
    gpuprof.load(job).to_parquet(out)
    (out / name).write_text("mine")
    before = contents(out)
    with pytest.raises(gpuprof.Error, match=f"{name}' is in the way"):
        gpuprof.load(job).to_parquet(out)
    assert contents(out) == before


def test_a_users_link_is_kept(job, out, tmp_path):
    gpuprof.load(job).to_parquet(out)
    (out / "kernels").rename(tmp_path / "elsewhere")
    (out / "kernels").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(gpuprof.Error, match="kernels' is in the way"):
        gpuprof.load(job).to_parquet(out)
    assert (out / "kernels").is_symlink()


def test_a_failure_leaves_the_folder_as_it_was(job, out, source):
    with pytest.raises(gpuprof.Error, match="is not a gpuprof trace"):
        gpuprof.load(source / "LICENSE").to_parquet(out)
    assert not out.exists()
    with pytest.raises(gpuprof.Error, match="is not a folder"):
        gpuprof.load(job).to_parquet(job / "rank0.gpuprof")

    gpuprof.load(job).to_parquet(out)
    before = contents(out)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(gpuprof.Error, match="Cannot write the tables .* too large"):
            gpuprof.load(job).to_parquet(out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(out) == before
