"""Small real programs for the GPU tests. Usage: workloads.py NAME [under-torch]

With under-torch, the last line is torch.profiler's count of the measured kernels by name, as JSON.
"""

import collections
import contextlib
import ctypes
import json
import multiprocessing
import os
import pathlib
import resource
import select
import signal
import sys
import tempfile
import time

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


def sines(count):
    import torch

    x = torch.empty(1024, device="cuda")
    for _ in range(count):
        x.sin_()
    torch.cuda.synchronize()


def forked_workers(_):
    """Two workers launch 51 kernels each, and leave by os._exit."""
    import torch  # noqa: F401  (once, and not in each worker)

    fork = multiprocessing.get_context("fork")
    workers = [fork.Process(target=sines, args=(51,)) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        assert worker.exitcode == 0


# Each way for `doomed` to end, and the status that `gpuprof run` then has.
ENDINGS = {
    "ctrl-c": (lambda: os.killpg(0, signal.SIGINT), -signal.SIGINT),
    "sigterm": (lambda: os.kill(os.getppid(), signal.SIGTERM), -signal.SIGTERM),
    "_exit": (lambda: os._exit(3), 3),
    "abort": (os.abort, -signal.SIGABRT),
    "segfault": (lambda: ctypes.string_at(0), -signal.SIGSEGV),
    "kill-9": (lambda: os.kill(os.getpid(), signal.SIGKILL), -signal.SIGKILL),
    "kill-9-run": (lambda: os.kill(os.getppid(), signal.SIGKILL), -signal.SIGKILL),
}


def doomed(_):
    """Takes steps of 200 kernels for 6 s, prints when each ended, and ends as $ENDING says."""
    import torch

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    sines(1)
    ends = []
    torch.cuda.nvtx.range_push("main")
    while not ends or ends[-1] - ends[0] < 6:
        with torch.cuda.nvtx.range(f"step {len(ends)}"):
            sines(200)
        ends.append(time.monotonic())
        time.sleep(0.005)
    print(json.dumps(ends), flush=True)
    ENDINGS[os.environ["ENDING"]][0]()
    time.sleep(30)


def serve(_measured):
    """Answers requests without pause. A line of input, slow or fail, spoils the next one."""
    import torch

    layer = torch.nn.TransformerEncoderLayer(256, 4, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 4).cuda().eval()
    tokens = torch.randn(4, 64, 256).pin_memory()

    @torch.no_grad()
    def answer():
        model(tokens.cuda(non_blocking=True)).sum().item()

    answer()
    torch.cuda._sleep(1)
    print("serving", flush=True)
    order = None
    while order != "":
        order = sys.stdin.readline() if select.select([sys.stdin], [], [], 0)[0] else None
        with torch.cuda.nvtx.range("request"):
            if order == "slow\n":
                torch.cuda._sleep(2_000_000_000)  # cycles, so a second or a little more
            if order == "fail\n":
                address = ctypes.byref(ctypes.c_uint64())
                assert ctypes.CDLL("libcuda.so.1").cuMemAlloc_v2(address, ctypes.c_size_t(0)) == 1
            answer()


if __name__ == "__main__":
    kernels = collections.Counter()
    under_torch = sys.argv[2:] == ["under-torch"]
    globals()[sys.argv[1]](torch_profiler(kernels) if under_torch else contextlib.nullcontext())
    print(json.dumps(kernels))
