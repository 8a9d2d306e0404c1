"""torch.profiler works after detach=True, and then keeps CUPTI, as it does by default."""

import gpuprof
import pytest

pytest.importorskip("torch")
from perceptron import Perceptron, kernels_in, kernels_under_torch  # noqa: E402


def test_it_works_afterwards_and_then_keeps_gpuprof_out(gpu_profiler, monkeypatch):
    monkeypatch.setenv("TEARDOWN_CUPTI", "0")
    model = Perceptron()
    with gpu_profiler.profile(detach=True) as p:
        model.step()
    expected = kernels_under_torch(model.step)
    assert expected and kernels_in(p) == expected

    with pytest.warns(gpuprof.MissingDataWarning, match="holds CUPTI.*TEARDOWN_CUPTI=1"):
        with gpu_profiler.profile() as refused:
            model.step()
    print(refused.problem)
    assert refused.check("Kernels().Count() == 0").inconclusive
    assert kernels_under_torch(model.step) == expected
