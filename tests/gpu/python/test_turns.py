"""gpuprof and torch.profiler take turns, if each lets go of CUPTI."""

import time

import gpuprof
import pytest

torch = pytest.importorskip("torch")
from perceptron import Perceptron, kernels_in, kernels_under_torch  # noqa: E402


def test_they_see_the_same_kernels_turn_by_turn(gpu_profiler, monkeypatch):
    monkeypatch.setenv("TEARDOWN_CUPTI", "1")
    model = Perceptron()
    for turn in range(3):
        with gpu_profiler.profile(detach=True, operators=turn == 1) as p, gpuprof.range("step"):
            model.step()
        expected = kernels_under_torch(model.step)
        assert expected and kernels_in(p) == expected
        gpu_profiler.check(p, f'Kernels().In("step").Count() == {sum(expected.values())}')
        print(f"turn {turn}: {sum(expected.values())} kernels")
        # PyTorch lets go on a thread of its own, at some later CUDA call.
        for _ in range(20):
            time.sleep(0.02)
            torch.cuda.synchronize()
