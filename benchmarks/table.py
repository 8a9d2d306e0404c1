"""Prints the figures that gpu.py saved, and whether each target is met.

Usage: table.py RESULTS-FOLDER...
"""

import collections
import json
import pathlib
import statistics
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

OWN = ("gpuprof", "metrics")
PEERS = ("kineto", "proton", "xla", "nsys")
PHASES = ("recording", "stopped", "detached")
# The benchmark that times each loop.
LOOPS = {
    "step": "step",
    "sync": "sync",
    "launch": "launch",
    "threads": "launch",
    "graph": "launch",
    "query": "query",
}
# Their cost is given as a share of the unprofiled time, and that of the others in nanoseconds.
IN_PERCENT = ("step", "sync", "query")

Figures = dict[str, float]


class Key(NamedTuple):
    benchmark: str
    tracer: str
    order: str = "late"


class Results:
    """A figure that no run gave raises StatisticsError."""

    def __init__(self, folders: list[pathlib.Path]) -> None:
        self.runs: dict[Key, list[Figures]] = {}
        self.remarks: collections.Counter[str] = collections.Counter()
        for path in sorted(path for folder in folders for path in folder.glob("*.jsonl")):
            for run in map(json.loads, path.read_text().splitlines()):
                key = Key(path.stem, run["tracer"], run["order"])
                remarks = run.get("notes", [])
                if "error" in run:
                    remarks.append("Failed, and is left out: " + run["error"].splitlines()[-1])
                else:
                    self.runs.setdefault(key, []).append(run["figures"])
                self.remarks.update(f"{key.benchmark}, {key.tracer}: {text}" for text in remarks)

    def keys_of(self, benchmark: str) -> list[Key]:
        keys = [key for key in self.runs if key.benchmark == benchmark]
        return sorted(keys, key=lambda key: (key.order, key.tracer in PEERS, key.tracer))

    def values(self, key: Key, figure: str) -> list[float]:
        return [run[figure] for run in self.runs.get(key, []) if figure in run]

    def median(self, key: Key, figure: str) -> float:
        return statistics.median(self.values(key, figure))

    def unprofiled(self, loop: str) -> float:
        keys = self.keys_of(LOOPS[loop])
        return statistics.median(ns for key in keys for ns in self.values(key, f"{loop} before"))

    def costs(self, loop: str, tracer: str, order: str, phase: str) -> list[float]:
        """What each run added to its own time before, or if it has none to that of the others."""
        costs = []
        for run in self.runs.get(Key(LOOPS[loop], tracer, order), []):
            if f"{loop} {phase}" in run:
                before = run.get(f"{loop} before") or self.unprofiled(loop)
                added = run[f"{loop} {phase}"] - before
                costs.append(100 * added / before if loop in IN_PERCENT else added)
        return costs

    def cost(self, loop: str, tracer: str, order: str = "late", phase: str = "recording") -> float:
        return statistics.median(self.costs(loop, tracer, order, phase))


def half_spread(values: list[float]) -> float:
    """Half the interquartile range."""
    if len(values) < 2:
        return 0
    quartiles = statistics.quantiles(values, method="inclusive")
    return (quartiles[2] - quartiles[0]) / 2


def cell(values: list[float]) -> str:
    return f"{statistics.median(values):,.1f} ±{half_spread(values):,.1f}" if values else ""


def show_loop(results: Results, loop: str) -> None:
    unit = "%" if loop in IN_PERCENT else "ns"
    print(f"\n{loop}: {unit} added to {results.unprofiled(loop):,.0f} ns")
    print(f"  {'':16}{'runs':>5}" + "".join(f"{phase:>18}" for phase in PHASES))
    for key in results.keys_of(LOOPS[loop]):
        cells = (cell(results.costs(loop, key.tracer, key.order, phase)) for phase in PHASES)
        row = f"  {key.tracer:10}{key.order:6}{len(results.runs[key]):5}"
        print((row + "".join(f"{text:>18}" for text in cells)).rstrip())


def show_other_figures(results: Results, benchmark: str) -> None:
    for key in results.keys_of(benchmark):
        names = sorted({name for run in results.runs[key] for name in run if " " not in name})
        if names and key.tracer != "none":
            figures = "; ".join(f"{name} {cell(results.values(key, name))}" for name in names)
            print(f"{benchmark}, {key.tracer}: {figures}")


class Target(NamedTuple):
    what: str
    limit: float
    value: float | None


def share(own: float, rival: float) -> float:
    if rival <= 0:
        raise statistics.StatisticsError("A rival that cost nothing did not trace.")
    return own / rival


def target(what: str, limit: float, value: Callable[..., float], *arguments: str) -> Target:
    try:
        return Target(what, limit, value(*arguments))
    except statistics.StatisticsError:
        return Target(what, limit, None)


def step_targets(results: Results) -> Iterator[Target]:
    def cost(tracer: str, phase: str = "recording") -> float:
        return results.cost("step", tracer, "early" if tracer == "nsys" else "late", phase)

    def over(rival: str, phase: str = "recording") -> float:
        return cost("gpuprof", phase) - cost(rival, phase)

    def ratio(rival: str) -> float:
        return share(cost("gpuprof"), cost(rival))

    def kernels_apart() -> float:
        own, floor = (results.median(Key("step", name), "kernels") for name in ("gpuprof", "floor"))
        return abs(own - floor)

    yield target("Step, points over the floor", 3, over, "floor")
    yield target("Step, points over Proton", 0, over, "proton")
    for peer in ("nsys", "kineto"):
        yield target(f"Step, to {peer}", 0.4, ratio, peer)
    yield target("Step, kernels more or fewer than the floor's", 0, kernels_apart)
    yield target("Step with GPU metrics, points over tracing", 3, lambda: -over("metrics"))
    yield target("Step after Stop, %", 6, cost, "gpuprof", "stopped")
    yield target("Step after Detach, points over the floor finalized", 1, over, "floor", "detached")


def call_targets(results: Results) -> Iterator[Target]:
    def query(phase: str) -> float:
        return 1 + results.cost("query", "gpuprof", phase=phase) / 100

    def ratio(loop: str, order: str, rival: str) -> float:
        return share(results.cost(loop, "gpuprof", order), results.cost(loop, rival, order))

    for phase in ("recording", "stopped"):
        yield target(f"cudaGetDevice, {phase}, to unprofiled", 1.2, query, phase)
    for loop, title in (("launch", "1 thread"), ("threads", "4 threads")):
        for order, peers in (("early", ["nsys"]), ("late", ["kineto", "proton", "xla"])):
            what = f"Added to a launch, {title}, {order}, to"
            yield target(f"{what} bare CUPTI", 1.08, ratio, loop, order, "bare")
            for peer in peers:
                yield target(f"{what} {peer}", 1, ratio, loop, order, peer)


def session_targets(results: Results) -> Iterator[Target]:
    def detach_ms() -> float:
        figures = ("first_detach_ns", "later_detach_ns")
        return max(results.median(Key("detach", "gpuprof"), name) for name in figures) / 1e6

    def ratio(benchmark: str, figure: str, rival: str) -> float:
        own, other = (results.median(Key(benchmark, name), figure) for name in ("gpuprof", rival))
        return share(own, other)

    def growth() -> float:
        tracing, metrics = (results.median(Key("memory", name), "growth_mib") for name in OWN)
        return metrics - tracing

    def sampled_percent() -> float:
        return 100 * results.median(Key("sampled", "gpuprof"), "lost_ms") / 10_000

    yield target("Step with 100 ms sampled in every 10 s, %", 1, sampled_percent)
    yield target("Memory with GPU metrics, MiB grown beyond tracing", 2, growth)
    yield target("Detach on an idle GPU, ms", 50, detach_ms)
    yield target("Profile to a verdict, to kineto", 0.1, ratio, "cycle", "cycle_ns", "kineto")
    known = ("none", "floor", "bare", *OWN, *PEERS)
    builds = [key.tracer for key in results.keys_of("stop") if key.tracer not in known]
    for build in builds or ["another build"]:
        for what, figure in (
            ("Stop's time", "stop_ns"),
            ("Peak memory", "peak_mib"),
            ("Trace size", "trace_bytes"),
        ):
            yield target(f"{what}, to {build}", 1, ratio, "stop", figure, build)


def show(results: Results) -> None:
    for loop, benchmark in LOOPS.items():
        if any(results.values(key, f"{loop} before") for key in results.keys_of(benchmark)):
            show_loop(results, loop)
    print()
    for benchmark in ("step", "sampled", "stacks", "memory", "detach", "cycle", "stop"):
        show_other_figures(results, benchmark)
    for remark, runs in results.remarks.items():
        print(f"{remark} ({runs} runs)")
    targets = [*step_targets(results), *call_targets(results), *session_targets(results)]
    print("\n| Measure | Result | At most | |\n|---|--:|--:|---|")
    for what, limit, value in targets:
        if value is not None:
            print(f"| {what} | {value:.3f} | {limit:g} | {'met' if value <= limit else 'MISSED'} |")
    absent = [what for what, _, value in targets if value is None]
    if absent:
        print(f"\nNot measured: {'; '.join(absent)}.")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    show(Results([pathlib.Path(folder) for folder in sys.argv[1:]]))
