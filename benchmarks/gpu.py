"""Times gpuprof beside bare CUPTI and every peer that is installed, on a real GPU.

Each run is a fresh, pinned process, and the tracers take turns in shuffled order. Its result is
appended to OUT/NAME.jsonl at once. table.py prints the figures and the targets from those files.

tracers:
  none     the control
  floor    bare CUPTI with kernels, copies and memsets
  bare     the floor, with allocations and an empty callback for each call that gpuprof records
  gpuprof  with its default options
  metrics  gpuprof, with GPU metrics at their default interval
  kineto, proton, xla, nsys
"""

import argparse
import dataclasses
import glob
import importlib.util
import json
import math
import pathlib
import random
import re
import shutil
import signal
import sys
import time

import table
import turns
from measure import Job, is_peer

PYTHON_PEERS = {"kineto": "torch", "proton": "triton", "xla": "jax"}
NSYS_OPTIONS = "profile -t cuda,nvtx -s none --cpuctxsw none --cuda-graph-trace node -o nsys"
GPU_FAULT = re.compile("illegal (memory|instr)|unspecified launch|misaligned addr|uncorrectable")


@dataclasses.dataclass
class Benchmark:
    about: str
    tracers: tuple[str, ...]
    repeats: int
    peer_repeats: int = 0


BENCHMARKS = {
    "step": Benchmark("a transformer step", ("floor", "bare", *table.OWN, *table.PEERS), 5, 3),
    "launch": Benchmark("empty kernels", ("bare", "gpuprof", *table.PEERS), 7, 2),
    "sync": Benchmark("a solver that waits in each step", ("floor", "gpuprof", *table.PEERS), 4, 1),
    "stacks": Benchmark("call stacks, against none", ("gpuprof",), 4),
    "sampled": Benchmark("the step, with sampled windows", ("gpuprof",), 3),
    "query": Benchmark("cudaGetDevice", ("gpuprof",), 3),
    "detach": Benchmark("Detach on an idle GPU", ("bare", "gpuprof"), 3),
    "cycle": Benchmark("Profile of one kernel, to a verdict", ("gpuprof", "kineto"), 3, 3),
    "memory": Benchmark("how memory grows over many steps", table.OWN, 1),
    "stop": Benchmark("Stop's time, memory and trace size", ("gpuprof",), 5),
}


def find_nsys() -> str | None:
    inside_ncu = glob.glob("/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys")
    return shutil.which("nsys") or next(iter(inside_ncu), None)


def is_installed(tracer: str) -> bool:
    if tracer in PYTHON_PEERS:
        return importlib.util.find_spec(PYTHON_PEERS[tracer]) is not None
    return tracer != "nsys" or find_nsys() is not None


def orders_of(benchmark: str, tracer: str) -> tuple[str, ...]:
    if tracer == "nsys":
        return ("early",)
    both = benchmark == "launch" and tracer not in ("none", *PYTHON_PEERS)
    return ("early", "late") if both else ("late",)


def plan(name: str, options: argparse.Namespace) -> list[Job]:
    """The runs, in rounds, so that a benchmark that is cut short has some of every tracer."""
    benchmark = BENCHMARKS[name]
    libraries = dict.fromkeys(table.OWN, str(options.bin.parent / "lib/gpuprof/libgpuprof.so"))
    libraries.update(options.library)
    tracers = options.tracers or [*benchmark.tracers, *dict(options.library)]
    if name == "cycle":  # It needs the C++ API, which libgpuprof.so has only in part.
        tracers = [tracer for tracer in tracers if tracer in benchmark.tracers]
    rounds: dict[int, list[Job]] = {}
    for tracer in dict.fromkeys(tracers):
        if not is_installed(tracer):
            print(f"{name}: {tracer} is not installed")
            continue
        for order in orders_of(name, tracer):
            library = libraries.get(tracer, "")
            job = Job(
                name, tracer, order, str(options.bin), library, options.steps, options.kernels
            )
            repeats = options.repeats or benchmark.repeats
            if is_peer(job):
                repeats = options.peer_repeats or min(repeats, benchmark.peer_repeats or repeats)
            for turn in range(repeats):
                rounds.setdefault(turn, []).append(job)
    shuffler = random.Random(0)
    return [job for jobs in rounds.values() for job in shuffler.sample(jobs, len(jobs))]


def command_of(job: Job) -> list[str]:
    script = pathlib.Path(__file__).resolve().with_name("measure.py")
    outside = [str(find_nsys()), *NSYS_OPTIONS.split()] if job.tracer == "nsys" else []
    # nsys may rewrite a word that has spaces or quotes, so the job goes as hexadecimal.
    word = json.dumps(dataclasses.asdict(job)).encode().hex()
    return [*outside, sys.executable, str(script), word]


def save(job: Job, result: turns.Result, out: pathlib.Path) -> None:
    with open(out / f"{job.benchmark}.jsonl", "a") as file:
        print(json.dumps({"tracer": job.tracer, "order": job.order, **result}), file=file)
    if "error" not in result:
        return
    told = f"{result['error'][-800:]}\n{result['log'][-800:]}"
    print(f"{job.benchmark}: {job.tracer} failed: {told}", flush=True)
    if GPU_FAULT.search(result["error"] + result["log"]):
        sys.exit("The GPU reported an error, so nothing more is run.")


def run_benchmark(name: str, options: argparse.Namespace) -> None:
    began = time.monotonic()
    pending = plan(name, options)
    planned = len(pending)
    size = math.ceil(planned / max(1, math.ceil(planned / options.together)))
    done = 0
    # The last group says whether another one fits. Leaving takes time too.
    limit, preparing = began + options.seconds - turns.LEAVE_SECONDS, 0.0
    while pending and time.monotonic() + preparing < limit:
        group, pending = pending[:size], pending[size:]
        spawned = time.monotonic()
        with turns.prepared([command_of(job) for job in group]) as processes:
            preparing = time.monotonic() - spawned
            for job, process in zip(group, processes, strict=True):
                if time.monotonic() > limit:
                    break
                result = process.take_turn()
                save(job, result, options.out)
                done += 1
                if "error" in result:  # It would fail again, and perhaps slowly.
                    pending = [other for other in pending if other != job or not is_peer(job)]
    print(f"{name}: {done} of {planned} runs in {time.monotonic() - began:.0f} s", flush=True)


def named_library(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if not pathlib.Path(path).is_file():
        raise argparse.ArgumentTypeError(f"{text} is not NAME=PATH of a libgpuprof.so")
    return name, str(pathlib.Path(path).resolve())


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="benchmarks:\n" + "\n".join(f"  {n:9}{b.about}" for n, b in BENCHMARKS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="the benchmarks to run; all by default")
    add("--bin", type=pathlib.Path, required=True, help="the folder of the built programs")
    add("--out", type=pathlib.Path, default=pathlib.Path("results"), help="a folder for results")
    add("--tracers", type=lambda text: text.split(","), help="such as floor,gpuprof")
    add("--repeats", type=int, help="runs of each tracer")
    add("--peer-repeats", type=int, help="runs of each peer")
    add(
        "--library",
        type=named_library,
        action="append",
        default=[],
        metavar="NAME=PATH",
        help="another build of libgpuprof.so, as a tracer of that name",
    )
    add("--steps", type=int, default=64, help="for step: in each phase")
    add("--kernels", type=int, default=1_000_000, help="for stop")
    add("--together", type=int, default=12, help="how many processes prepare at once")
    add("--seconds", type=float, default=90, help="cut each benchmark short after so long")
    options = parser.parse_args()
    options.bin = options.bin.resolve()
    tracers = {"none", "floor", "bare", *table.OWN, *table.PEERS, *dict(options.library)}
    for unknown in set(options.tracers or ()) - tracers:
        parser.error(f"there is no tracer {unknown}")
    for unknown in set(options.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {unknown}")
    return options


def main() -> None:
    options = parse_options()
    options.out.mkdir(parents=True, exist_ok=True)
    # As an exception, so that the measuring processes are ended too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped early."))
    for name in options.names or BENCHMARKS:
        run_benchmark(name, options)
    table.show(table.Results([options.out]))


if __name__ == "__main__":
    main()
