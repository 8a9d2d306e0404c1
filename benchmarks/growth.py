"""Shows how cost grows on awkward traces, each at one and at ten times its size.

Usage: growth.py BIN-FOLDER [PART-OF-A-TITLE]
"""

import dataclasses
import lzma
import os
import pathlib
import subprocess
import sys
import tempfile

LOOPS = pathlib.Path(__file__).resolve().with_name("loops.sqlite.xz")
FORMATS = ("csv", "tsv", "json", "markdown", "column", "table")
EACH = ("check", "-e", 'Kernels().Each("step").Count() >= 0')


@dataclasses.dataclass
class Case:
    """A command on traces from bench_shapes, whose paths go last."""

    title: str
    shapes: tuple[str, ...]
    size: int
    words: tuple[str, ...]
    # The traces are first exported to SQLite, with these flags.
    by_way_of_sqlite: tuple[str, ...] | None = None


def report(name: str) -> tuple[str, ...]:
    return ("stats", "-f", "csv", "-r", name)


CASES = (
    Case("cuda_gpu_trace", ("plain",), 100_000, report("cuda_gpu_trace")),
    Case("gpu_gaps, all rows", ("plain",), 100_000, report("gpu_gaps:rows=-1")),
    Case("mem_unfreed", ("leaks",), 100_000, report("mem_unfreed")),
    Case("export to Perfetto", ("plain",), 100_000, ("export", "-o", "out.pftrace")),
    Case("export to SQLite", ("plain",), 100_000, ("export", "-o", "out.sqlite")),
    Case("Each, nested", ("deep",), 10_000, EACH),
    Case("Each, chained by tokens", ("chain",), 10_000, EACH),
    Case("nvtx_kern_sum, nested", ("deep",), 10_000, report("nvtx_kern_sum")),
    Case("Each, beside a long instance", ("outer",), 16_000, EACH),
    Case("dump, threads", ("threads",), 4_000, ("dump",)),
    Case("export, threads", ("threads",), 4_000, ("export", "-o", "out.pftrace")),
    Case("diff, range names", ("names", "slower_names"), 100_000, ("diff", "-f", "csv")),
    Case("SQLite, ranks", ("ranks",), 400, ("stats",), ()),
    Case("filtered SQLite, ranks", ("ranks",), 400, ("stats",), ("--range", "step")),
)


def cost(*command: str) -> str:
    """The CPU time of a whole process, and its peak of resident memory."""
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    if status != 0:
        sys.exit(f"{command} failed")
    return f"{usage.ru_utime + usage.ru_stime:.2f} s, {usage.ru_maxrss / 1024:.0f} MiB"


def trace_for(programs: str, case: Case, shape: str, size: int) -> str:
    path = f"{shape}-{size}.gpuprof"
    if not os.path.exists(path):
        cost(f"{programs}/bench_shapes", shape, str(size), path)
    if case.by_way_of_sqlite is None:
        return path
    cost(f"{programs}/gpuprof", "export", path, "-o", "in.sqlite", *case.by_way_of_sqlite)
    return "in.sqlite"


def unpack_loops() -> None:
    # Piece by piece, since a child's peak of memory starts from its parent's.
    with lzma.open(LOOPS) as packed, open("loops.sqlite", "wb") as unpacked:
        while piece := packed.read(1 << 20):
            unpacked.write(piece)


def main(programs: str, wanted: str) -> None:
    gpuprof = f"{programs}/gpuprof"
    for case in CASES:
        if wanted not in case.title:
            continue
        costs = []
        for size in (case.size, 10 * case.size):
            paths = [trace_for(programs, case, shape, size) for shape in case.shapes]
            costs.append(f"{size:,}: {cost(gpuprof, *case.words, *paths)}")
        print(f"{case.title}: {'; '.join(costs)}", flush=True)

    if wanted not in "loops":
        return
    unpack_loops()
    cost(gpuprof, "export", "loops.sqlite", "-o", "loops.gpuprof")
    for name in FORMATS:
        words = ("stats", "-r", "cuda_gpu_trace", "-f", name, "loops.gpuprof")
        print(f"cuda_gpu_trace of the loops as {name}: {cost(gpuprof, *words)}", flush=True)


if __name__ == "__main__":
    folder = os.path.abspath(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(folder, "".join(sys.argv[2:]))
