"""Times to_parquet beside JSON Lines, and a job's tables on Spark.

Usage: dataframes.py BIN-FOLDER parquet [TRACE...]
       dataframes.py BIN-FOLDER spark RANKS...

It needs pyarrow and pyspark, and python/ and tests/python/ on PYTHONPATH. Paths are absolute.
"""

import concurrent.futures
import contextlib
import lzma
import multiprocessing
import os
import pathlib
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable

import gpuprof

LOOPS = pathlib.Path(__file__).resolve().with_name("loops.sqlite.xz")
ROUNDS = 5
STEPS_OF_A_RANK = 4000  # of 25 records each


def json_lines(trace: str) -> None:
    """The fastest way in that needs no to_parquet: pyarrow's own parser, straight from the pipe."""
    import pyarrow.json

    with subprocess.Popen(["gpuprof", "dump", trace], stdout=subprocess.PIPE) as dump:
        pyarrow.json.read_json(dump.stdout)


def to_parquet(trace: str) -> None:
    gpuprof.load(trace).to_parquet("tables")


def to_arrow(trace: str) -> None:
    gpuprof.load(trace).to_arrow()


def usage() -> tuple[float, float, float]:
    """Seconds so far: on the clock, and on the CPU for this process and for its children."""
    own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return time.perf_counter(), own.ru_utime + own.ru_stime, children.ru_utime + children.ru_stime


def measure(way: Callable[[str], None], trace: str) -> list[float]:
    """usage's three times, less Python's imports, and this process's peak in MiB."""
    import pyarrow.json
    import pyarrow.parquet  # noqa: F401

    before = usage()
    way(trace)
    times = [end - begin for begin, end in zip(before, usage(), strict=True)]
    status = pathlib.Path("/proc/self/status").read_text()
    return [*times, int(status.split("VmHWM:")[1].split()[0]) / 1024]


def measure_alone(way: Callable[[str], None], trace: str) -> list[float]:
    shutil.rmtree("tables", ignore_errors=True)
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, way, trace).result()


def compare(trace: str, *ways: Callable[[str], None]) -> None:
    rounds = [[measure_alone(way, trace) for way in ways] for _ in range(ROUNDS)]
    for way, results in zip(ways, zip(*rounds, strict=True), strict=True):
        medians: list[float] = [statistics.median(one) for one in zip(*results, strict=True)]
        wall, own, command, peak = medians
        print(
            f"{trace}, {way.__name__}: {wall:.3f} s; CPU {own + command:.3f} s, of which the "
            f"command {command:.3f} s; Python's peak {peak:.0f} MiB",
            flush=True,
        )


def parquet(*traces: str) -> None:
    pathlib.Path("loops.sqlite").write_bytes(lzma.decompress(LOOPS.read_bytes()))
    gpuprof.load("loops.sqlite").export("loops.gpuprof")
    for records in (1_000_000, 10_000_000):
        subprocess.run(["bench_generate", str(records), f"{records}.gpuprof"], check=True)
    for trace in (*traces, "loops.gpuprof", "1000000.gpuprof"):
        compare(trace, json_lines, to_parquet, to_arrow)
    compare("10000000.gpuprof", to_parquet)


def cpu_seconds(pids: Iterable[int]) -> float:
    """Of these processes, and of their children that have ended."""
    ticks = 0
    for pid in pids:
        with contextlib.suppress(OSError):
            fields = pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def spark(*sizes: str) -> None:
    import generated_job
    import local_cluster
    from gpuprof.spark import job_tables

    def cluster_cpu_seconds() -> float:
        return cpu_seconds([os.getpid(), *local_cluster.descendants(os.getpid())])

    with local_cluster.session(pathlib.Path.cwd()) as session:
        # The first job is to warm the cluster up.
        for ranks in (4, *map(int, sizes)):
            job = generated_job.write(pathlib.Path(f"job{ranks}"), ranks, STEPS_OF_A_RANK)
            begin, cpu_before = time.perf_counter(), cluster_cpu_seconds()
            for table in job_tables(session, job):
                table.collect()
            wall, cpu = time.perf_counter() - begin, cluster_cpu_seconds() - cpu_before
            print(f"{ranks} ranks: {wall:.1f} s; CPU {cpu:.1f} s", flush=True)
            shutil.rmtree(job)


if __name__ == "__main__":
    os.environ["PATH"] = os.path.abspath(sys.argv[1]) + os.pathsep + os.environ["PATH"]
    # Or NumPy's threads spin after its import, and that is counted for whatever runs next.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    case = {"parquet": parquet, "spark": spark}[sys.argv[2]]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        case(*sys.argv[3:])
