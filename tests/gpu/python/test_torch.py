"""PyTorch's NVTX ranges, operators and tensors."""

import subprocess
import sys

import gpuprof
import pytest

torch = pytest.importorskip("torch")
from perceptron import Perceptron  # noqa: E402


def test_nvtx_needs_no_variable(gpu_profiler):
    x = torch.ones(1024, device="cuda")
    with torch.cuda.nvtx.range("before"):
        x.add_(1)
    with gpu_profiler.profile() as p, torch.cuda.nvtx.range("twice"):
        x.add_(1).sin_()
    gpu_profiler.check(p, 'Kernels().In("twice").Count() == 2', "Ranges().Count() == 1")


def test_one_switch_gives_operators_and_record_function(gpu_profiler):
    model = Perceptron()
    with gpu_profiler.profile(operators=True) as p:
        for _ in range(3):
            with gpuprof.range("step"):
                model.step()
        with gpu_profiler.profile(operators=True) as inner:
            model.batch.neg()
    print(p.operators())
    instances = {row["Range"].strip(): row["Instances"] for row in p.operators()}
    # The model has two linear layers and one tanh.
    assert [instances[name] for name in ("forward", "aten::linear", "aten::tanh")] == [3, 6, 3]
    gpu_profiler.check(
        p,
        'Kernels().In("aten::tanh").In("forward").In("step").Count() == 3',
        'Kernels().In("aten::tanh_backward").In("step").Count() == 3',
        "Syncs().Count() == 0",
    )
    gpu_profiler.check(inner, 'Kernels().In("aten::neg").Count() == 1')


def test_a_tensor_is_named(gpu_profiler):
    torch.cuda.empty_cache()
    with gpu_profiler.profile() as p:
        # Large enough for an allocation of its own, and of a kind that has no array interface.
        weights = torch.empty(4096, 4096, dtype=torch.bfloat16, device="cuda", requires_grad=True)
        gpuprof.name_memory(weights.t(), "weights")
    gpu_profiler.check(p, 'Allocations().Of("weights").Bytes() == 32_MiB')


@pytest.mark.parametrize(
    ("package", "call"), [("torch", "torch.cuda.nvtx.mark"), ("cupy", "cupy.cuda.nvtx.Mark")]
)
def test_only_nvtx_from_before_the_import_is_named(package, call):
    pytest.importorskip("cupy")
    program = f"""
import os
del os.environ["NVTX_INJECTION64_PATH"]
import torch, cupy
{call}("early")
import gpuprof
gpuprof.profile().start().stop()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert f"NVTX ranges of {package} are not recorded" in done.stderr
