"""One run of one benchmark under one tracer, in a process of its own. gpu.py starts it.

A figure's name is "LOOP PHASE", in nanoseconds, or ends in its unit. The phases are before,
recording, stopped and detached.
"""

import collections
import csv
import ctypes
import dataclasses
import io
import itertools
import json
import os
import pathlib
import random
import statistics
import subprocess
import sys
import time
import traceback
from collections.abc import Callable

import turns
from tracers import TRACE, Gpuprof, Kineto, Tracer, make_tracer

ROUNDS = 5
# How often a round does each of the things in work.h.
COUNTS = {"launch": 10_000, "threads": 16_000, "graph": 5_000, "sync": 1_500, "query": 200_000}


@dataclasses.dataclass
class Job:
    benchmark: str
    tracer: str
    order: str  # "early" attaches before the context exists, and "late" after
    programs: str
    library: str  # the libgpuprof.so that the tracer is, if it is one
    steps: int
    kernels: int


def nanoseconds(run: Callable[[], object]) -> int:
    begin = time.perf_counter_ns()
    run()
    return time.perf_counter_ns() - begin


def resident_mib(field: str) -> float:
    status = pathlib.Path("/proc/self/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


def transformer_step() -> Callable[[], None]:
    """A transformer's forward pass, so small that the host sets its pace."""
    import torch

    layer = torch.nn.TransformerEncoderLayer(512, 8, batch_first=True, device="cuda")
    model = torch.nn.TransformerEncoder(layer, 12).to(torch.bfloat16).eval()
    tokens = torch.randn(1, 16, 512, device="cuda", dtype=torch.bfloat16)

    def once() -> None:
        with torch.no_grad():
            model(tokens)
        torch.cuda.synchronize()

    return once


class Run:
    """Has a method for each benchmark."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.programs = pathlib.Path(job.programs)
        self.figures: dict[str, float] = {}
        self.notes: list[str] = []

    def new_tracer(self) -> Tracer:
        return make_tracer(self.job.tracer, self.programs, self.job.library)

    def load_work(self) -> ctypes.CDLL:
        work = ctypes.CDLL(str(self.programs / "libbench_work.so"))
        work.work_kernels.restype = ctypes.c_int64
        for loop in COUNTS:
            getattr(work, f"work_{loop}").restype = ctypes.c_double
        return work

    def count_kept(self, tracer: Tracer, expected: int | None = None) -> None:
        kept = tracer.kernels()
        if kept is None:
            return
        self.figures["kernels"] = kept
        if isinstance(tracer, Gpuprof):
            self.figures["trace_bytes"] = os.path.getsize(TRACE)
        if expected is not None and kept != expected:
            raise RuntimeError(f"{expected} kernels ran, and it kept {kept}.")

    def timed_detach(self, tracer: Tracer) -> int | None:
        begin = time.perf_counter_ns()
        refusal = tracer.detach()
        if refusal:
            self.notes.append(refusal)
            return None
        return time.perf_counter_ns() - begin

    def lower_quartile(self, once: Callable[[], None]) -> float:
        return statistics.quantiles(nanoseconds(once) for _ in range(self.job.steps))[0]

    def step(self) -> None:
        once = transformer_step()

        def time_phase(phase: str) -> None:
            self.figures[f"step {phase}"] = self.lower_quartile(once)

        once()
        tracer = self.new_tracer()
        turns.await_turn(cores=2)
        for _ in range(16):
            once()
        if self.job.order == "early":
            time_phase("recording")
            return
        time_phase("before")
        tracer.start()
        time_phase("recording")
        self.figures["stop_ns"] = nanoseconds(tracer.stop)
        time_phase("stopped")
        if not is_peer(self.job) and self.timed_detach(tracer) is not None:
            time_phase("detached")
        self.count_kept(tracer)

    def stacks(self) -> None:
        """The modes take turns in one process, since they differ by less than processes do."""
        once = transformer_step()
        once()
        work = self.load_work()
        work.work_init(0)
        tracer = self.new_tracer()
        turns.await_turn(cores=2)
        loops: dict[str, Callable[[], float]] = {
            "step": lambda: self.lower_quartile(once),
            "launch": lambda: float(work.work_launch(COUNTS["launch"])),
            "sync": lambda: float(work.work_sync(COUNTS["sync"])),
        }
        added = collections.defaultdict(list)
        for _ in range(ROUNDS):
            times = {}
            for mode in random.sample(("off", "default", "all"), 3):
                os.environ["GPUPROF_CALL_SITES"] = mode
                tracer.start()
                times[mode] = {name: loop() for name, loop in loops.items()}
                tracer.stop()
            for mode, name in itertools.product(("default", "all"), loops):
                share = times[mode][name] / times["off"][name] - 1
                added[f"{name}_{mode}_percent"].append(100 * share)
        self.figures = {name: statistics.median(shares) for name, shares in added.items()}

    def memory(self) -> None:
        """Streams steps to a file for two seconds, and then for six more."""
        os.environ["GPUPROF_OUTPUT"] = TRACE
        once = transformer_step()

        def resident_after(seconds: float) -> float:
            limit = time.monotonic() + seconds
            while time.monotonic() < limit:
                once()
            return resident_mib("VmRSS")

        once()
        tracer = self.new_tracer()
        turns.await_turn(cores=2)
        before = resident_mib("VmRSS")
        tracer.start()
        settled = resident_after(2)
        self.figures.update(added_mib=settled - before, growth_mib=resident_after(6) - settled)
        tracer.stop()
        self.count_kept(tracer)

    def sampled(self) -> None:
        """The time that steps lose to each of 30 windows of 100 ms, which come 400 ms apart."""
        windows, period, lead = 30, 0.4, 0.05
        os.environ.update(GPUPROF_OUTPUT=TRACE, GPUPROF_EVERY="400ms", GPUPROF_DURATION="100ms")
        once = transformer_step()

        def steps_until(limit: float) -> list[int]:
            times = []
            while time.monotonic() < limit:
                times.append(nanoseconds(once))
            return times

        once()
        tracer = Gpuprof(self.programs, self.job.library)
        turns.await_turn(cores=2)
        steps_until(time.monotonic() + 0.3)
        unprofiled = steps_until(time.monotonic() + 1.5)
        tracer.start()
        # Each period is cut shortly before its window. The first window's attaching is in Start.
        first = time.monotonic() + period - lead
        steps_until(first)
        periods = [steps_until(first + (i + 1) * period) for i in range(windows)]
        tracer.stop()
        unprofiled += steps_until(time.monotonic() + 1.5)

        usual = statistics.mean(unprofiled)
        lost = [sum(times) - usual * len(times) for times in periods]
        between = statistics.mean(ns for times in periods for ns in times[-20:])
        table = tracer.ask("stats", TRACE, "-r", "window_sum", "-f", "csv")
        rows = list(csv.DictReader(io.StringIO(table)))[1 : windows + 1]
        if [row["Afterwards"] for row in rows] != ["detached"] * windows:
            raise RuntimeError(f"Not every window opened and detached:\n{table}")
        self.figures = {
            "step_ms": usual / 1e6,
            "lost_ms": statistics.mean(lost) / 1e6,
            "most_lost_ms": max(lost) / 1e6,
            "longest_stall_ms": (max(itertools.chain(*periods)) - usual) / 1e6,
            "between_percent": 100 * (between / usual - 1),
            "window_kernels": statistics.median(int(row["Kernels"]) for row in rows),
            "window_bytes": os.path.getsize(TRACE) / (windows + 1),
        }
        for name in ("Attach", "Detach"):
            stalls = [int(row[f"{name} (ns)"]) / 1e6 for row in rows]
            self.figures[f"{name.lower()}_ms"] = statistics.median(stalls)
            self.figures[f"longest_{name.lower()}_ms"] = max(stalls)

    def loops(self, names: tuple[str, ...], cores: int, after_stop: bool) -> None:
        work = self.load_work()
        early = self.job.order == "early"

        def time_phase(phase: str) -> None:
            for name in names:
                times = [getattr(work, f"work_{name}")(COUNTS[name]) for _ in range(ROUNDS)]
                self.figures[f"{name} {phase}"] = statistics.median(times)

        if not early:
            work.work_init("graph" in names)
        tracer = self.new_tracer()
        untraced = 0
        if early:
            tracer.start()
            work.work_init("graph" in names)
        turns.await_turn(cores)
        work.work_launch(2000)  # The GPU has been idle.
        if not early:
            time_phase("before")
            untraced = work.work_kernels()
            tracer.start()
        work.work_launch(100)
        time_phase("recording")
        if is_peer(self.job):
            return  # They take seconds to stop.
        tracer.stop()
        traced = work.work_kernels() - untraced
        if after_stop:
            time_phase("stopped")
        self.count_kept(tracer, traced)

    def launch(self) -> None:
        self.loops(("launch", "threads", "graph"), cores=6, after_stop=False)

    def sync(self) -> None:
        self.loops(("sync",), cores=2, after_stop=True)

    def query(self) -> None:
        self.loops(("query",), cores=2, after_stop=True)

    def detach(self) -> None:
        work = self.load_work()
        work.work_init(0)
        tracer = self.new_tracer()
        turns.await_turn(cores=2)
        times = []
        for _ in range(4):
            tracer.start()
            work.work_launch(100)
            tracer.stop()
            took = self.timed_detach(tracer)
            if took is None:
                return
            times.append(took)
        self.figures.update(first_detach_ns=times[0], later_detach_ns=statistics.median(times[1:]))
        self.count_kept(tracer, 100)

    def cycle(self) -> None:
        if self.job.tracer == "gpuprof":
            turns.await_turn(cores=4)
            self.figures = json.loads(subprocess.check_output([self.programs / "bench_cycle"]))
            return
        work = self.load_work()
        work.work_init(0)
        kineto = Kineto()

        def once() -> None:
            with kineto.new_profile() as profile:
                work.work_one()
            if sum("tiny" in event.name for event in profile.events()) != 1:
                raise RuntimeError("torch.profiler did not see one kernel.")

        once()
        turns.await_turn(cores=4)
        self.figures["cycle_ns"] = statistics.median([nanoseconds(once) for _ in range(60)][10:])

    def stop(self) -> None:
        """Mostly graph replays, which make records several times faster than launches do."""
        os.environ["GPUPROF_OUTPUT"] = TRACE
        work = self.load_work()
        work.work_init(1)
        tracer = self.new_tracer()
        turns.await_turn(cores=4)
        untraced = work.work_kernels()
        tracer.start()
        for _ in range(10):
            work.work_graph(self.job.kernels * 88 // 1000)
            work.work_launch(self.job.kernels * 10 // 1000)
            work.work_sync(self.job.kernels // 1000)
        self.figures["stop_ns"] = nanoseconds(tracer.stop)
        self.figures["peak_mib"] = resident_mib("VmHWM")
        self.count_kept(tracer, work.work_kernels() - untraced)


def is_peer(job: Job) -> bool:
    return not job.library and job.tracer not in ("none", "floor", "bare")


def main() -> None:
    run = Run(Job(**json.loads(bytes.fromhex(sys.argv[1]))))
    failure = {}
    try:
        getattr(run, run.job.benchmark)()
    except Exception:  # Whatever a peer raises is this run's result.
        failure = {"error": traceback.format_exc()}
    turns.hand_in({"figures": run.figures, "notes": run.notes, **failure})
    os._exit(0)  # What the peers do on the way out takes seconds, and is not measured.


if __name__ == "__main__":
    main()
