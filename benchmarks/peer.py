"""One measurement under a profiler that lives in Python, as a line of JSON. gpu.py runs it.

Usage: peer.py LIBWORK kineto|proton|xla early|late
       peer.py LIBWORK cycle
       peer.py LIBWORK train plain|kineto
"""

import ctypes
import json
import os
import statistics
import sys
import time
from typing import Any, Callable

Stop = Callable[[], object]


def cuda_profile() -> Any:
    import torch

    return torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])


def start_kineto() -> Stop:
    profile = cuda_profile()
    profile.start()
    return lambda: (profile.stop(), profile.export_chrome_trace("kineto.json"))


def start_proton() -> Stop:
    import triton.profiler as proton

    session = proton.start("proton", backend="cupti")
    return lambda: proton.finalize(session)


def start_xla() -> Stop:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    jax.devices()
    jax.profiler.start_trace("xla")
    return lambda: jax.profiler.stop_trace()


def nanoseconds(run: Stop) -> int:
    begin = time.perf_counter_ns()
    run()
    return time.perf_counter_ns() - begin


def loops(work: ctypes.CDLL, peer: str, early: bool, timed_stop: bool) -> dict[str, float]:
    if not early:
        work.work_init(1)
    stop = {"kineto": start_kineto, "proton": start_proton, "xla": start_xla}[peer]()
    if early:
        work.work_init(1)
    ns = (ctypes.c_double * 4)()
    work.work_all(ns)
    figures = dict(zip(("launch", "graph", "spin", "threads"), ns))
    if timed_stop:
        figures["stop"] = nanoseconds(stop)
    return figures


def cycle(work: ctypes.CDLL) -> dict[str, float]:
    def once() -> None:
        with cuda_profile() as profile:
            work.work_one()
        assert sum("tiny" in event.name for event in profile.events()) == 1

    work.work_init(0)
    return {"cycle": statistics.median([nanoseconds(once) for _ in range(60)][10:])}


def train(profiled: bool) -> dict[str, float]:
    """ResNet-18 on small batches, where the host's launches set the pace."""
    import torch
    import torchvision

    model = torchvision.models.resnet18().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    images = torch.randn(8, 3, 224, 224, device="cuda")

    def step() -> None:
        with torch.cuda.nvtx.range("step"):
            optimizer.zero_grad()
            model(images).mean().backward()
            optimizer.step()
        torch.cuda.synchronize()

    for _ in range(20):
        step()
    if profiled:
        start_kineto()
    return {"step": statistics.median(nanoseconds(step) for _ in range(150))}


def main(library: str, what: str, *rest: str) -> None:
    if what == "train":
        figures = train(rest[0] == "kineto")
    elif what == "cycle":
        figures = cycle(ctypes.CDLL(library))
    else:
        figures = loops(ctypes.CDLL(library), what, rest[0] == "early", what == "kineto")
    print(json.dumps(figures), flush=True)
    if rest != ("plain",):
        os._exit(0)  # What the peers do on the way out takes seconds, and is not measured.


if __name__ == "__main__":
    main(*sys.argv[1:])
