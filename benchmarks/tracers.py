"""Every tracer that the benchmarks compare, behind one interface."""

import csv
import ctypes
import io
import os
import pathlib
import subprocess
from typing import Any

TRACE = "bench.gpuprof"


class Tracer:
    """Traces nothing: the control, and a process that nsys traces from outside.

    A constructor does the slow imports, and attaches nothing.
    """

    def start(self) -> None:
        pass

    def stop(self) -> None:
        pass

    def detach(self) -> str:
        """Gives CUPTI up, or returns why not."""
        return ""

    def kernels(self) -> int | None:
        """How many it kept, once stopped, if it can tell. Raises if it lost records."""
        return None


class BareCupti(Tracer):
    def __init__(self, programs: pathlib.Path, with_calls: bool) -> None:
        self.library = ctypes.CDLL(str(programs / "libbench_floor.so"))
        self.library.floor_stop.restype = ctypes.c_int64
        self.with_calls = with_calls
        self.kept = 0

    def start(self) -> None:
        self.library.floor_start(int(self.with_calls))

    def stop(self) -> None:
        self.kept = self.library.floor_stop()

    def detach(self) -> str:
        self.library.floor_finalize()
        return ""

    def kernels(self) -> int:
        return self.kept


class Gpuprof(Tracer):
    """Any build of libgpuprof.so, through the C API."""

    def __init__(self, programs: pathlib.Path, library: str) -> None:
        self.command = str(programs / "gpuprof")
        self.library = ctypes.CDLL(library)
        self.library.gpuprof_last_error.restype = ctypes.c_char_p

    def failure(self, code: int) -> str:
        return str(self.library.gpuprof_last_error().decode()) if code != 0 else ""

    def must(self, code: int) -> None:
        if code != 0:
            raise RuntimeError(self.failure(code))

    def start(self) -> None:
        self.must(self.library.gpuprof_start())

    def stop(self) -> None:
        self.must(self.library.gpuprof_stop())

    def detach(self) -> str:
        if not hasattr(self.library, "gpuprof_detach"):
            return "This build has no gpuprof_detach."
        return self.failure(self.library.gpuprof_detach())

    def ask(self, *words: str) -> str:
        run = subprocess.run([self.command, *words], capture_output=True, text=True, timeout=60)
        if run.returncode != 0:
            raise RuntimeError(run.stdout + run.stderr)
        return run.stdout

    def kernels(self) -> int:
        if "GPUPROF_OUTPUT" not in os.environ:
            self.must(self.library.gpuprof_save(TRACE.encode()))
        table = self.ask("stats", TRACE, "-r", "cuda_gpu_kern_sum", "-f", "csv")
        kept = sum(int(row["Instances"]) for row in csv.DictReader(io.StringIO(table)))
        # An upper bound passes only on a source that is complete.
        calls = 'ApiCalls("cudaLaunchKernel").Count()'
        complete = f"Kernels().Count() == {kept} && {calls} <= {kept + 1000}"
        self.ask("check", TRACE, "-e", complete)
        return kept


class GpuprofWithMetrics(Gpuprof):
    def start(self) -> None:
        os.environ["GPUPROF_GPU_METRICS"] = "1"
        super().start()

    def kernels(self) -> int:
        kept = super().kernels()
        # This is decided only if every kernel was sampled.
        self.ask("check", TRACE, "-e", "Kernels().DramRead() < 1000000000000000")
        return kept


class Kineto(Tracer):
    def __init__(self) -> None:
        import torch

        self.profiler = torch.profiler
        self.profile = self.new_profile()

    def new_profile(self) -> Any:
        return self.profiler.profile(activities=[self.profiler.ProfilerActivity.CUDA])

    def start(self) -> None:
        self.profile.start()

    def stop(self) -> None:
        self.profile.stop()


class Proton(Tracer):
    def __init__(self) -> None:
        import triton.profiler

        self.proton = triton.profiler
        self.session = None

    def start(self) -> None:
        self.session = self.proton.start("proton", backend="cupti")

    def stop(self) -> None:
        self.proton.finalize(self.session)


class Xla(Tracer):
    def __init__(self) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax

        jax.devices()
        self.profiler = jax.profiler

    def start(self) -> None:
        self.profiler.start_trace("xla")

    def stop(self) -> None:
        self.profiler.stop_trace()


def make_tracer(name: str, programs: pathlib.Path, library: str) -> Tracer:
    if library:
        return (GpuprofWithMetrics if name == "metrics" else Gpuprof)(programs, library)
    if name in ("floor", "bare"):
        return BareCupti(programs, with_calls=name == "bare")
    return {"none": Tracer, "nsys": Tracer, "kineto": Kineto, "proton": Proton, "xla": Xla}[name]()
