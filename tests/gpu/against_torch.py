"""Checks that `gpuprof run` finds the kernels that torch.profiler does, name by name.

Usage: against_torch.py GPUPROF
"""

import collections
import csv
import io
import json
import os
import subprocess
import sys
import tempfile


def resnet():
    import torch
    import torchvision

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


def cublas():
    import cupy

    for size in (64, 512, 2048):
        a = cupy.ones((size, size), dtype=cupy.float32)
        for _ in range(4):
            cupy.cublas.gemm("N", "T", a, a)
            cupy.cublas.nrm2(a[0])
    cupy.cuda.runtime.deviceSynchronize()


def under_torch(workload):
    import torch

    torch.cuda.init()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        workload()
    with tempfile.NamedTemporaryFile(suffix=".json") as file:
        profile.export_chrome_trace(file.name)
        with open(file.name) as trace:
            events = json.load(trace)["traceEvents"]
    print(json.dumps(collections.Counter(e["name"] for e in events if e.get("cat") == "kernel")))


def output(*words):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def compare(gpuprof, name, trace):
    me = [sys.executable, __file__, name]
    expected = json.loads(output(*me, "torch").splitlines()[-1])
    output(gpuprof, "run", "-q", "-o", trace, "--", *me, "plain")
    table = output(gpuprof, "stats", trace, "-r", "cuda_gpu_kern_sum", "-f", "csv")
    found = {row["Name"]: int(row["Instances"]) for row in csv.DictReader(io.StringIO(table))}
    # Demanglers differ in their spaces.
    found, expected = ({k.replace(" ", ""): n for k, n in c.items()} for c in (found, expected))
    assert expected and found == expected, set(found.items()) ^ set(expected.items())
    output(gpuprof, "check", trace, "-e", f"Kernels().Count() == {sum(expected.values())}")
    print(f"{name}: {sum(found.values())} kernels of {len(found)} names, as torch.profiler has it")


if len(sys.argv) == 3:
    if sys.argv[1] == "cublas":
        import cupy.cublas  # noqa: F401
    chosen = {"resnet": resnet, "cublas": cublas}[sys.argv[1]]
    under_torch(chosen) if sys.argv[2] == "torch" else chosen()
else:
    with tempfile.TemporaryDirectory() as folder:
        folder = os.environ.get("KEEP_TRACES_IN", folder)
        compare(sys.argv[1], "resnet", f"{folder}/resnet.gpuprof")
        steps = 'Ranges("step").Count() == 3 && Kernels().Each("step").Count() > 50'
        output(sys.argv[1], "check", f"{folder}/resnet.gpuprof", "-e", steps)
        compare(sys.argv[1], "cublas", f"{folder}/cublas.gpuprof")
