"""CuPy, in a process that has not loaded CUPTI."""

import ctypes
import pathlib
import subprocess
import sys

import gpuprof
import pytest

cupy = pytest.importorskip("cupy")
numpy = pytest.importorskip("numpy")

SCALE = cupy.RawKernel(
    'extern "C" __global__ void scale(float* x) { x[blockIdx.x * 256 + threadIdx.x] *= 2; }',
    "scale",
)


def test_launches_copies_and_nvtx(gpu_profiler):
    with gpu_profiler.profile() as p:
        x = cupy.asarray(numpy.ones(1024, dtype=numpy.float32))
        cupy.cuda.nvtx.RangePush("scaling")
        for _ in range(5):
            SCALE((4,), (256,), (x,))
        cupy.cuda.nvtx.RangePop()
        with gpuprof.range("read"):
            assert x.get().sum() == 1024 * 2**5
    gpu_profiler.check(
        p,
        'Kernels("scale").In("scaling").Count() == 5',
        'Copies(kDeviceToHost).In("read").Bytes() == 4096',
    )


def test_cupti_is_that_of_nvidias_wheel(gpu_profiler):
    nvidia = pytest.importorskip("nvidia")
    folders = map(pathlib.Path, nvidia.__path__)
    in_wheels = {str(path.resolve()) for top in folders for path in top.glob("*/lib/libcupti.so.*")}
    if not in_wheels:
        pytest.skip("No wheel has CUPTI.")
    gpu_profiler.profile().start().stop()
    maps = pathlib.Path("/proc/self/maps").read_text().splitlines()
    (loaded,) = {line.split()[-1] for line in maps if "libcupti" in line}
    assert loaded in in_wheels


def test_a_managed_array_is_named(gpu_profiler):
    size = 4 << 20
    assert cupy.cuda.runtime.memGetInfo()[0] > 1000 * size
    with gpu_profiler.profile() as p:
        memory = cupy.cuda.malloc_managed(size)
        x = cupy.ndarray(size // 4, cupy.float32, memory)
        gpuprof.name_memory(x, "state")
        ctypes.memset(memory.ptr, 0, size)
        SCALE((x.size // 256,), (256,), (x,))
        cupy.cuda.runtime.deviceSynchronize()
    gpu_profiler.check(p, f'Migrations(kHostToDevice).Of("state").Bytes() == {size}')


def test_the_wheels_command_records_a_program(tmp_path):
    program = """
import cupy, gpuprof
x = cupy.zeros(8)
with gpuprof.range("step"):
    x += 1
assert x.get().sum() == 8
"""
    trace = tmp_path / "run.gpuprof"
    subprocess.run(["gpuprof", "run", "-o", trace, "--", sys.executable, "-c", program], check=True)
    assert gpuprof.load(trace).check('Kernels().In("step").Count() == 1').passed
