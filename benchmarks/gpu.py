"""Times gpuprof beside bare CUPTI and every peer that is installed, on a real GPU.

Each measurement is a process of its own, and the tracers take turns, in shuffled order.
"""

import argparse
import glob
import importlib.util
import json
import pathlib
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile

LOOPS = ("launch", "graph", "spin", "threads")
NATIVE = ("floor", "gpuprof", "floor-gpu", "gpuprof-gpu")
PEERS = {"kineto": "torch", "proton": "triton", "xla": "jax"}
ORDERS = ("early", "late")
Samples = dict[str, dict[str, list[float]]]


class Bench:
    def __init__(self, programs: pathlib.Path) -> None:
        self.native = [str(programs / "bench_native")]
        self.gpuprof = str(programs / "gpuprof")
        script = pathlib.Path(__file__).resolve().with_name("peer.py")
        self.peer = [sys.executable, str(script), str(programs / "libbench_work.so")]
        self.peers = [name for name, module in PEERS.items() if importlib.util.find_spec(module)]
        inside_ncu = glob.glob("/opt/nvidia/nsight-compute/*/host/target-linux-x64/nsys")
        nsys = shutil.which("nsys") or next(iter(inside_ncu), None)
        options = "profile -t cuda,nvtx -s none --cpuctxsw none --cuda-graph-trace node -o nsys"
        self.nsys = [nsys, *options.split()] if nsys else []
        self.samples: Samples = {}

    def measure(self, name: str, command: list[str]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            run = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=200)
        lines = [line for line in run.stdout.splitlines() if line.startswith('{"')]
        if not lines:
            # gpuprof fails on purpose if it has lost a record, and nothing may follow a GPU error.
            message = f"{name} failed:\n{run.stderr[-1000:]}"
            if name.split()[0] not in (*PEERS, "nsys"):
                sys.exit(message)
            print(message, file=sys.stderr)
        for key, value in (json.loads(lines[-1]) if lines else {}).items():
            self.samples.setdefault(name, {}).setdefault(key, []).append(value)

    def interleave(self, rounds: int, jobs: dict[str, tuple[int, list[str]]]) -> None:
        """Spreads each job's runs evenly over the rounds."""
        for turn in range(rounds):
            for name in random.Random(turn).sample(list(jobs), len(jobs)):
                runs, command = jobs[name]
                if (turn + 1) * runs // rounds > turn * runs // rounds:
                    self.measure(name, command)

    def loops(self, rounds: int, peer_rounds: int) -> None:
        unprofiled = [*self.native, "loops", "none", "late"]
        jobs = {"none": (rounds, unprofiled)}
        for order in ORDERS:
            for name in NATIVE:
                runs = peer_rounds if name == "floor-gpu" else rounds
                jobs[f"{name} {order}"] = (runs, [*self.native, "loops", name, order])
        for name in self.peers:
            jobs[f"{name} late"] = (peer_rounds, [*self.peer, name, "late"])
        if self.nsys:
            jobs["nsys early"] = (rounds, [*self.nsys, *unprofiled])
        self.interleave(rounds, jobs)

    def others(self, rounds: int) -> None:
        jobs = {name: (rounds, [*self.native, name]) for name in ("ranges", "cycle", "detach")}
        for name in ("floor", "gpuprof"):
            for millions in (1, 10):
                command = [*self.native, "memory", name, str(millions * 1000000)]
                jobs[f"memory {name} {millions}M"] = (1, command)
        if "kineto" in self.peers:
            jobs["kineto cycle"] = (rounds, [*self.peer, "cycle"])
        self.interleave(rounds, jobs)

    def training(self, rounds: int) -> None:
        if not importlib.util.find_spec("torchvision"):
            return
        plain = [*self.peer, "train", "plain"]
        jobs = {
            "none train": (rounds, plain),
            "gpuprof train": (rounds, [self.gpuprof, "run", "-q", "--", *plain]),
            "kineto train": (rounds, [*self.peer, "train", "kineto"]),
        }
        if self.nsys:
            jobs["nsys train"] = (rounds, [*self.nsys, *plain])
        self.interleave(rounds, jobs)


def added(samples: Samples, name: str, loop: str) -> float:
    return statistics.median(samples[name][loop]) - statistics.median(samples["none"][loop])


def half_spread(values: list[float]) -> float:
    """Half the interquartile range."""
    quartiles = statistics.quantiles(values, method="inclusive") if len(values) > 1 else [0, 0, 0]
    return (quartiles[2] - quartiles[0]) / 2


def loop_tracers(samples: Samples) -> list[str]:
    return sorted((n for n in samples if n.endswith(ORDERS)), key=lambda n: n.split()[::-1])


def print_figures(samples: Samples) -> None:
    if "none" in samples:
        print(f"{'ns added per kernel':22}{'runs':>5}" + "".join(f"{loop:>15}" for loop in LOOPS))
        for name in ["none", *loop_tracers(samples)]:
            cells = ""
            for loop in LOOPS:
                values = samples[name][loop]
                ns = statistics.median(values) if name == "none" else added(samples, name, loop)
                cells += f"{ns:9.0f} ±{half_spread(values):4.0f}"
            label = "unprofiled, in all" if name == "none" else name
            print(f"{label:22}{len(samples[name]['launch']):5}{cells}")
    for name, figures in sorted(samples.items()):
        for key, values in figures.items():
            if key not in LOOPS and (key != "stop" or name in ("gpuprof late", "kineto late")):
                print(f"{name}, {key}: {statistics.median(values):,.1f} ±{half_spread(values):,.1f}")


def print_targets(samples: Samples) -> None:
    def target(what: str, value: float, limit: float) -> None:
        print(f"{'met ' if value <= limit else 'MISS'} {what}: {value:.3g} (at most {limit:g})")

    def median(name: str, key: str) -> float:
        return statistics.median(samples[name][key])

    for order in ORDERS if "none" in samples else ():
        peers = [name for name in (f"{p} {order}" for p in (*PEERS, "nsys")) if name in samples]
        for what, tracer, loop, rivals, limit in (
            ("launch / floor", "gpuprof", "launch", [f"floor {order}"], 1.05),
            ("graph kernel / floor", "gpuprof", "graph", [f"floor {order}"], 1.1),
            ("launch / best peer", "gpuprof", "launch", peers, 1),
            ("4 threads / best peer", "gpuprof", "threads", peers, 0.7),
            ("GPU work only / best peer", "gpuprof-gpu", "launch", peers, 0.8),
        ):
            if rivals:
                best = min(added(samples, rival, loop) for rival in rivals)
                target(f"{what}, {order}", added(samples, f"{tracer} {order}", loop) / best, limit)
    if "kineto late" in samples:
        target("stop / Kineto", median("gpuprof late", "stop") / median("kineto late", "stop"), 0.02)
    if "ranges" in samples:
        target("range when idle, ns", median("ranges", "idle"), 2)
        target("range / CUPTI's", median("ranges", "recording") / median("ranges", "cupti"), 0.2)
        for size in ("1M", "10M"):
            own, floor = (median(f"memory {n} {size}", "peak_mib") for n in ("gpuprof", "floor"))
            target(f"MiB over the floor at {size} kernels", own - floor, 64)
    if "kineto cycle" in samples:
        target("cycle / Kineto", median("cycle", "cycle") / median("kineto cycle", "cycle"), 0.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=pathlib.Path, required=True, help="where bench_native is")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--peer-rounds", type=int, default=5, help="for the slow measurements")
    parser.add_argument("--only", nargs="+", choices=("loops", "others", "training"))
    parser.add_argument("--json", type=pathlib.Path, help="write every sample here")
    options = parser.parse_args()
    bench = Bench(options.bin.resolve())
    parts = options.only or ("loops", "others", "training")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped early."))  # so that --json is written
    try:
        if "loops" in parts:
            bench.loops(options.rounds, min(options.rounds, options.peer_rounds))
        if "others" in parts:
            bench.others(options.peer_rounds)
        if "training" in parts:
            bench.training(options.peer_rounds)
    finally:
        if options.json:
            options.json.write_text(json.dumps(bench.samples))
    print_figures(bench.samples)
    print_targets(bench.samples)


if __name__ == "__main__":
    main()
