"""Small real programs for the GPU tests. Usage: workloads.py NAME [under-torch]

With under-torch, the last line is torch.profiler's count of the measured kernels by name, as JSON.
"""

import collections
import contextlib
import ctypes
import json
import os
import pathlib
import sys
import tempfile

BUNDLE = pathlib.Path(__file__).resolve().parent.parent


@contextlib.contextmanager
def torch_profiler(counts):
    import torch

    torch.cuda.synchronize()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        yield
        torch.cuda.synchronize()
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        profile.export_chrome_trace(file.name)
        events = json.loads(pathlib.Path(file.name).read_text())["traceEvents"]
    counts.update(event["name"] for event in events if event.get("cat") == "kernel")


def resnet(measured):
    import torch
    import torchvision

    with measured:
        model = torchvision.models.resnet18().cuda()
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
        for _ in range(3):
            with torch.cuda.nvtx.range("step"):
                images = torch.randn(8, 3, 224, 224, device="cuda")
                loss = model(images).sum()
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
        torch.cuda.synchronize()


def cublas(measured):
    import cupy
    import cupy.cublas

    with measured:
        for size in (64, 512, 2048):
            a = cupy.ones((size, size), dtype=cupy.float32)
            for _ in range(4):
                cupy.cublas.gemm("N", "T", a, a)
                cupy.cublas.nrm2(a[0])
        cupy.cuda.runtime.deviceSynchronize()


def perceptron():
    """Returns a function that makes a loss, with the gradients cleared."""
    import torch

    layers = [torch.nn.Linear(64, 64), torch.nn.Tanh(), torch.nn.Linear(64, 8)]
    model = torch.nn.Sequential(*layers).cuda()
    batch = torch.randn(16, 64, device="cuda")

    def forward():
        model.zero_grad()
        return model(batch).sum()

    return forward


def backward(measured):
    """Autograd launches the backward pass from a thread of its own."""
    import torch

    forward = perceptron()
    forward().backward()
    with torch.cuda.nvtx.range("forward"):
        loss = forward()
    with measured, torch.cuda.nvtx.range("backward"):
        loss.backward()
    torch.cuda.synchronize()


def waits(_):
    """Each way to wait for the GPU, and a graph."""
    import torch

    side, event, graph = torch.cuda.Stream(), torch.cuda.Event(), torch.cuda.CUDAGraph()
    x = torch.ones(1024, device="cuda")
    x.add_(1)
    with torch.cuda.graph(graph):
        x.add_(1)
    for _ in range(5):
        graph.replay()
        event.record()
        side.wait_event(event)
        event.synchronize()
        side.synchronize()
        x.sum().item()
        torch.cuda.synchronize()


def loops(_):
    work = ctypes.CDLL(str(BUNDLE / "bin/libbench_work.so"))
    work.work_init(1)
    for name in ("launch", "threads", "graph", "sync", "query"):
        getattr(work, f"work_{name}")(1000)


def nccl(_):
    import torch
    import torch.distributed as distributed

    os.environ.update(NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    with tempfile.TemporaryDirectory() as folder:
        distributed.init_process_group("nccl", f"file://{folder}/store", rank=0, world_size=1)
        x = torch.ones(1024, device="cuda")
        distributed.all_reduce(x)  # The first makes the communicator.
        for _ in range(5):
            with torch.cuda.nvtx.range("reduce"):
                distributed.all_reduce(x)
            with torch.cuda.nvtx.range("compute"):
                x.add_(1)
        torch.cuda.synchronize()
        distributed.destroy_process_group()


def jax_loop(_):
    """Goes round 5 times in "short" and 25 in "long". Four rounds in five take one branch."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax
    import jax.numpy as jnp

    def body(state):
        i, x = state
        # XLA would compute both branches and select one, if they were only elementwise.
        return i + 1, jax.lax.cond(i % 5 == 0, jnp.sort, jnp.flip, x * 1.5 + 1)

    @jax.jit
    def loop(rounds, x):
        return jax.lax.while_loop(lambda state: state[0] < rounds, body, (jnp.int32(0), x))[1]

    x = jnp.arange(256, dtype=jnp.float32)
    rounds = {"short": jnp.int32(5), "long": jnp.int32(25)}
    for _ in range(3):
        loop(rounds["short"], x).block_until_ready()
    gpuprof = ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"])
    for name, count in rounds.items():
        gpuprof.gpuprof_push(name.encode())
        loop(count, x).block_until_ready()
        gpuprof.gpuprof_pop()


def detach_cycles(measured):
    """Saves cycle-N.gpuprof for 30 cycles, then runs one more step, which is the measured one.

    Only the thread that detaches replays the graph.
    """
    import torch

    gpuprof = ctypes.CDLL(str(BUNDLE / "lib/gpuprof/libgpuprof.so"))
    gpuprof.gpuprof_last_error.restype = ctypes.c_char_p
    forward, graph, x = perceptron(), torch.cuda.CUDAGraph(), torch.ones(1024, device="cuda")
    x.add_(1).sin_()
    with torch.cuda.graph(graph):
        x.add_(1).sin_()

    def step():
        forward().backward()
        graph.replay()
        torch.cuda.synchronize()

    def must(code):
        assert code == 0, gpuprof.gpuprof_last_error().decode()

    step()
    for cycle in range(30):
        must(gpuprof.gpuprof_start())
        step()
        must(gpuprof.gpuprof_stop())
        must(gpuprof.gpuprof_save(f"cycle-{cycle}.gpuprof".encode()))
        must(gpuprof.gpuprof_detach())
        step()
    with measured:
        step()


if __name__ == "__main__":
    kernels = collections.Counter()
    under_torch = sys.argv[2:] == ["under-torch"]
    globals()[sys.argv[1]](torch_profiler(kernels) if under_torch else contextlib.nullcontext())
    print(json.dumps(kernels))
