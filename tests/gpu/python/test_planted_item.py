"""A user's test of a PyTorch step, which passes until `.item()` is planted in the step."""

import os
import subprocess
import sys

import gpuprof
import pytest

pytest.importorskip("torch")
from perceptron import Perceptron  # noqa: E402


def test_a_step_never_waits(gpu_profiler):
    model = Perceptron()
    with gpu_profiler.profile() as p:
        for step in range(3):
            with gpuprof.range("step", step):
                model.step(read_loss="PLANT" in os.environ)
    gpu_profiler.check(p, 'Syncs().In("step").Count() == 0', 'Kernels().Each("step").Count() > 5')


def test_a_baseline_holds_until_a_copy_appears(gpu_profiler, tmp_path):
    model = Perceptron()

    def record(read_loss):
        with gpu_profiler.profile() as p, gpuprof.range("step"):
            model.step(read_loss)
        return p

    assert record(False).check_baseline(tmp_path / "step.baseline", update=True)
    gpu_profiler.check_baseline(record(False), str(tmp_path / "step"))
    with pytest.raises(pytest.fail.Exception, match="device_to_host.*4 bytes"):
        gpu_profiler.check_baseline(record(True), str(tmp_path / "step"))


def test_a_planted_item_fails_that_test():
    command = [sys.executable, "-m", "pytest", f"{__file__}::test_a_step_never_waits"]
    done = subprocess.run(command, env={**os.environ, "PLANT": "1"}, capture_output=True, text=True)
    print(done.stdout)
    assert done.returncode == 1
    assert 'FAILED: Syncs().In("step").Count() == 0' in done.stdout
    assert "cudaStreamSynchronize" in done.stdout
