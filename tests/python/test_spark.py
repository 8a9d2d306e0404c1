"""Spark on two executor processes. One cluster serves all the tests, since it is slow to start."""

import gzip
import os
import shutil
from pathlib import Path

import generated_job
import gpuprof
import gpuprof.spark
import local_cluster
import pyarrow.parquet as pq
import pytest
from gpuprof import _spark_ranks, _spark_source, _spark_sums
from pyspark.sql import functions as f

RANKS, STEPS = 200, 8


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with local_cluster.session(tmp_path_factory.mktemp("cluster")) as session:
        yield session


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return generated_job.write(tmp_path_factory.mktemp("whole") / "job", RANKS, STEPS)


@pytest.fixture
def small_job(tmp_path):
    return generated_job.write(tmp_path / "job", 5, STEPS)


@pytest.fixture
def broken_job(small_job):
    (small_job / "rank0.gpuprof").unlink()
    generated_job.cut(small_job / "rank2.gpuprof")
    (small_job / "rank4.gpuprof").write_bytes(b"")
    return small_job


def totals(rows, key):
    sums = rows.groupBy(key).agg(f.count("*"), f.sum("duration_ns")).collect()
    return {group: (count, total) for group, count, total in sums}


def test_records_agree_with_stats_and_with_the_jobs_source(spark, job):
    kernels = spark.read.format("gpuprof").load(str(job))
    assert kernels.rdd.getNumPartitions() == RANKS
    kernels = kernels.repartition(2).cache()
    by_name = totals(kernels, "name")
    assert by_name == generated_job.kernel_totals(RANKS, STEPS, "name")
    assert by_name == generated_job.stats_totals(job, "cuda_gpu_kern_sum")
    assert totals(kernels, "rank") == generated_job.kernel_totals(RANKS, STEPS, "rank")
    by_path = generated_job.kernel_totals(RANKS, STEPS, "range_path")
    assert totals(kernels, f.array_join("range_path", "/")) == {
        "/".join(path): sums for path, sums in by_path.items()
    }
    # Every rank warmed up at one time, though each began to record at another.
    warm_ups = kernels.where(kernels.name == "warm_up")
    times = warm_ups.select(kernels.origin_ns + kernels.start_ns).distinct().collect()
    assert [tuple(row) for row in times] == [(generated_job.ORIGIN_NS + 101_000,)]


def test_the_jobs_tables_agree_with_stats(spark, job):
    kernels, ranges, ranks = (table.collect() for table in gpuprof.spark.job_tables(spark, job))
    assert {row.coverage for row in kernels + ranges + ranks} == {"complete"}

    expected = generated_job.stats(job, "cuda_gpu_kern_sum")
    assert [row.name for row in kernels] == [row["Name"] for row in expected]
    for ours, theirs in zip(kernels, expected, strict=True):
        for column, header in _spark_sums.KERNEL_NUMBERS.items():
            assert ours[column] == pytest.approx(theirs[header], abs=0.11)
    assert {row.name: (row.instances, row.total_ns) for row in kernels} == (
        generated_job.kernel_totals(RANKS, STEPS, "name")
    )

    paths = [["step"], ["step", "backward"], ["step", "forward"], None]
    assert [row.range_path for row in ranges] == paths
    assert {row.name: list(row[2:-1]) for row in ranges} == {
        row["Range"].strip(): [row[header] for header in _spark_sums.RANGE_NUMBERS.values()]
        for row in generated_job.stats(job, "range_tree:full")
    }

    assert [(row.rank, row.host, row.kernels, row.gpu_ns, row.busy_ns) for row in ranks] == sorted(
        (row["Rank"], row["Host"], row["Kernels"], row["Summed Time (ns)"], row["Busy Time (ns)"])
        for row in generated_job.stats(job, "rank_sum")
    )


def test_the_command_shows_missing_and_cut_ranks(spark, broken_job, tmp_path, capsys):
    out = tmp_path / "tables"
    assert gpuprof.spark.main([str(broken_job), "-o", str(out)]) == 0
    assert "This rank's trace is missing." in capsys.readouterr().out
    ranks = pq.read_table(out / "ranks").to_pylist()
    assert [(row["rank"], row["coverage"], row["kernels"] is None) for row in ranks] == [
        (0, "unavailable", True),
        (1, "complete", False),
        (2, "partial", False),
        (3, "complete", False),
        (4, "unavailable", True),
        (None, "unavailable", True),
    ]
    assert "rank4.gpuprof" in ranks[-1]["reason"]
    kernels, ranges = (pq.read_table(out / name).to_pylist() for name in ("kernels", "ranges"))
    assert {row["coverage"] for row in kernels + ranges} == {"partial"}
    assert {row["name"]: (row["instances"], row["total_ns"]) for row in kernels} == (
        generated_job.stats_totals(broken_job, "cuda_gpu_kern_sum")
    )
    assert gpuprof.spark.main([str(broken_job), "-o", str(out)]) == 2
    assert "exists already" in capsys.readouterr().err


def test_records_say_that_their_file_is_cut(spark, broken_job):
    copies = spark.read.format("gpuprof").options(table="copies", columns="rank, coverage")
    assert sorted(map(tuple, copies.load(str(broken_job)).distinct().collect())) == [
        (1, "complete"),
        (2, "partial"),
        (3, "complete"),
    ]


def test_what_was_not_recorded_is_no_empty_table(spark, source):
    paths = [str(source / f"tests/data/counters/{name}.gpuprof") for name in ("hot_lines", "flops")]
    stalls = spark.read.format("gpuprof").option("table", "stalls")
    with pytest.raises(Exception, match="'stalls' is off in .*flops.gpuprof"):
        stalls.load(paths).count()
    rows = stalls.option("skip_unrecorded", True).load(paths).toArrow()
    ours = rows.drop_columns(["trace_file", "origin_ns", "coverage"]).to_pylist()
    assert ours and ours == gpuprof.load(paths[0]).to_arrow("stalls").to_pylist()


def test_spark_reads_the_parquet_tables(spark, small_job, tmp_path):
    gpuprof.load(small_job).to_parquet(tmp_path / "out")
    kernels = spark.read.parquet(str(tmp_path / "out/kernels"))
    assert totals(kernels, "rank") == generated_job.kernel_totals(5, STEPS, "rank")


def test_the_cluster_has_two_executors_and_stays_on_loopback(spark):
    # A barrier makes its tasks run at once, so it waits for both executors.
    spark.sparkContext.parallelize(range(2), 2).barrier().mapPartitions(iter).collect()
    pids = list(local_cluster.descendants(os.getpid()))
    commands = [path.read_bytes() for pid in pids for path in Path(f"/proc/{pid}").glob("cmdline")]
    assert sum(b"CoarseGrainedExecutorBackend" in command for command in commands) == 2
    loopback = {"0100007F", "0000000000000000FFFF00000100007F"}
    addresses = local_cluster.listening_addresses(pids)
    assert addresses and addresses <= loopback
    assert spark.sparkContext.uiWebUrl is None


# The rest need no cluster.


def ranks_of(folder):
    files = _spark_source.trace_files([str(folder)])
    rows = [row for path in files for row in _spark_sums.sums_of_file(path)]
    return _spark_ranks.rank_rows([row for row in rows if row["part"] == "rank"])


def test_a_process_that_two_files_hold_is_in_doubt(small_job):
    again = shutil.copy(small_job / "rank1.gpuprof", small_job / "rank1_again.gpuprof")
    assert _spark_ranks.coverage_of_job(ranks_of(small_job), "kernel_coverage") == "complete"
    # The same packets twice over are no longer an exact copy.
    again.write_bytes(2 * again.read_bytes())
    ranks = ranks_of(small_job)
    [doubted] = [row for row in ranks if row["coverage"] != "complete"]
    assert doubted["rank"] == 1 and "may count twice" in doubted["reason"]
    assert _spark_ranks.coverage_of_job(ranks, "kernel_coverage") == "partial"


def test_a_missing_rank_alone_makes_the_job_partial(small_job):
    (small_job / "rank4.gpuprof").unlink()
    assert _spark_ranks.coverage_of_job(ranks_of(small_job), "kernel_coverage") == "partial"


def test_helpers_get_no_row_but_an_idle_rank_does():
    def process(pid, rank, driver_only):
        return dict(pid=pid, rank=rank, driver_only=driver_only, job_size=2, start_ns=None)

    rows = [process(1, 0, False), process(2, 0, True), process(3, None, True), process(4, 1, True)]
    assert [row["pid"] for row in _spark_ranks.rank_rows(rows)] == [1, 4]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "kernel"}, "no table 'kernel'"),
        ({"tabel": "copies"}, "no option 'tabel'"),
        ({"columns": "name,bytes"}, "no column 'bytes'"),
        ({"skip_unrecorded": "yes"}, "cannot be 'yes'"),
        ({"path": "s3://bucket/job"}, "must be mounted"),
        ({"path": str(Path(__file__).parent)}, "has no .gpuprof files"),
    ],
)
def test_mistakes_are_named(options, message):
    source = _spark_source.TraceSource({"path": __file__, **options})
    with pytest.raises(gpuprof.Error, match=message):
        source.reader(source.schema())


def test_a_folder_stands_for_the_files_that_the_command_reads(spark, source, tmp_path):
    folder = tmp_path / "logs"
    folder.mkdir()
    packed = (source / "tests/data/imports/torch.json.gz").read_bytes()
    (folder / "trace").write_bytes(packed)
    gpuprof.load(folder).to_parquet(folder)
    (folder / "unzipped.json").write_bytes(gzip.decompress(packed))
    (folder / "config.json").write_text('{"lr": 1}')
    kernels = gzip.decompress(packed).count(b'"cat": "kernel"')
    assert spark.read.format("gpuprof").load(str(folder)).count() == kernels
    tables = gpuprof.spark.job_tables(spark, folder)
    assert sum(row.instances for row in tables.kernels.collect()) == kernels
