"""The pytest plug-in, in a pytest of its own."""

import os
import re
import subprocess
import sys

import gpuprof
import pytest

SUITE = """
import os, gpuprof, pytest, standin_gpu as gpu
gpu.install()
PLANT = os.environ.get("PLANT", "")

def record(profiler):
    with profiler.profile() as p, gpuprof.range("step"):
        gpu.lose_kernels(PLANT == "loss")
        gpu.launch("forward", 2)
        if PLANT == "wait":
            gpu.synchronize()
            gpu.launch("forward")
    return p

def test_check(gpu_profiler):
    gpu_profiler.check(record(gpu_profiler), "Syncs().Count() == 0 && Kernels().Count() <= 3")

@pytest.mark.gpuprof
def test_plain_assert():
    assert record(gpuprof).check("Syncs().Count() == 0 && Kernels().Count() <= 3").passed

@pytest.mark.parametrize("shape", ["a/b", "a_b"])
def test_baseline(gpu_profiler, shape):
    gpu_profiler.check_baseline(record(gpu_profiler))

def test_two_baselines(gpu_profiler):
    for _ in range(2):
        gpu_profiler.check_baseline(record(gpu_profiler))

@pytest.fixture(scope="module")
def model():
    assert "STANDIN_FAULT" not in os.environ

def test_with_model(model, gpu_profiler):
    pass

def test_on_the_cpu():
    pass
"""
NO_GPU = {"STANDIN_FAULT": "fail cuInit 100"}


@pytest.fixture
def run(standin_environment, build, tmp_path):
    (tmp_path / "test_model.py").write_text(SUITE)

    def run(*words, **variables):
        command = [sys.executable, "-m", "pytest", "-p", "gpuprof.pytest_plugin", "-q", "-rs"]
        standin = {
            "LD_LIBRARY_PATH": str(build / "tests/standin/driver"),
            "GPUPROF_CUPTI": str(build / "tests/standin/13/libcupti.so.13"),
        }
        environment = {**os.environ, **standin, **variables}
        return subprocess.run(
            [*command, *words], cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
        ).stdout

    return run


def test_a_failure_shows_its_evidence_once_and_keeps_its_trace(run):
    assert "2 passed" in run("-k", "test_check or plain")
    said = run("-k", "test_check or plain", PLANT="wait")
    assert "2 failed" in said
    assert len(re.findall(r"\b1 .* cudaDeviceSynchronize", said)) == 2, said
    kept = re.findall(r"gpuprof stats (\S+)", said)
    assert len(set(kept)) == 2
    assert all(gpuprof.load(path).check("Kernels().Count() == 3") for path in kept)


def test_inconclusive_never_passes(run, tmp_path):
    said = run(
        "-k", "test_check or plain or test_baseline", "--gpuprof-update-baselines", PLANT="loss"
    )
    assert "4 failed" in said and "INCONCLUSIVE" in said
    assert not list(tmp_path.glob("*.baseline"))


def test_baselines_are_written_on_request_and_then_compared(run, tmp_path):
    assert "2 failed" in run("-k", "test_baseline")
    assert "2 passed" in run("-k", "test_baseline", "--gpuprof-update-baselines")
    assert len(list(tmp_path.glob("*.baseline"))) == 2
    assert "kernel forward: 2" in (tmp_path / "test_model.test_baseline-a_b.baseline").read_text()
    assert "2 passed" in run("-k", "test_baseline")
    said = run("-k", "test_baseline", PLANT="wait")
    assert "2 failed" in said and "kernel forward: 2 -> 3" in said


def test_a_second_baseline_needs_a_name(run):
    assert "second baseline needs a name" in run("-k", "two", GPUPROF_UPDATE_BASELINE="1")


def test_without_a_gpu_tests_skip_unless_one_is_required(run):
    assert "1 passed, 6 skipped" in run(**NO_GPU)
    assert "1 passed, 6 errors" in run("--gpuprof-require-gpu", **NO_GPU)
    assert "1 passed, 6 errors" in run(GPUPROF_REQUIRE_GPU="1", **NO_GPU)


def test_a_missing_cupti_skips_nothing(run):
    assert "1 failed" in run("-k", "test_check", GPUPROF_CUPTI="/nowhere/libcupti.so.13")
