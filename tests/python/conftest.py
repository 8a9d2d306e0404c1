"""What the package's tests share. run.sh puts the package and the build's command within reach."""

import importlib
import os
from pathlib import Path

import pytest
from gpuprof import _command


@pytest.fixture(scope="session")
def source():
    """The checkout."""
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def build():
    """The build folder."""
    return _command.prefix()


@pytest.fixture
def standin_environment(build, source, monkeypatch):
    """Lets a child import standin_gpu, and start as one whose parent never imported gpuprof."""
    monkeypatch.setenv("STANDIN_GPU", str(standin_library(build)))
    monkeypatch.setenv("PYTHONPATH", str(source / "tests/python"), prepend=os.pathsep)
    monkeypatch.delenv("NVTX_INJECTION64_PATH", raising=False)


@pytest.fixture(scope="session")
def gpu(build):
    """The module standin_gpu, installed in this process."""
    os.environ["STANDIN_GPU"] = str(standin_library(build))
    module = importlib.import_module("standin_gpu")
    module.install()
    return module


def standin_library(build):
    if not (build / "lib/gpuprof").exists():
        pytest.skip("This build has no recorder.")
    return build / "bin/libstandin_gpu.so"
