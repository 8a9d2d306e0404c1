"""GPU metrics and exact counters. The expected values follow from the kernel's source."""

import gpuprof
import pytest

cupy = pytest.importorskip("cupy")

FLOATS = 64 << 20
GATHER = cupy.RawKernel(
    """extern "C" __global__ void gather(const float* in, float* out, int stride) {
      const long i = blockIdx.x * 256L + threadIdx.x;
      out[i] = fmaf(in[i * stride], 3.0f, 1.0f);
    }""",
    "gather",
)


@pytest.fixture(scope="module")
def gather():
    source, target = (cupy.ones(FLOATS, dtype=cupy.float32) for _ in range(2))

    def launch(stride):
        GATHER((FLOATS // stride // 256,), (256,), (source, target, cupy.int32(stride)))

    launch(1)
    cupy.cuda.runtime.deviceSynchronize()
    return launch


def test_gpu_metrics_give_the_bytes_read(gpu_profiler, gather):
    with gpu_profiler.profile(gpu_metrics="20us") as p:
        for _ in range(8):
            gather(1)
        cupy.cuda.runtime.deviceSynchronize()
    print(p.table("kern_metrics"))
    # 8 times 256 MiB, less what the L2 cache may still hold.
    read = 'Kernels("gather").DramRead()'
    print(p.check(f"{read} >= 1900_MiB"))
    gpu_profiler.check(p, f"{read} >= 1900_MiB", f"{read} <= 2100_MiB")


def test_exact_counters_tell_scattered_loads(gpu_profiler, gather):
    def both():
        with gpuprof.range("dense"):
            gather(1)
        with gpuprof.range("scattered"):
            gather(32)

    counted = gpu_profiler.profile_counters(both, flops=True)
    print(counted.table("range_counters"))
    gpu_profiler.check(
        counted,
        'Ranges("dense").SectorsPerRequest() == 4',
        'Ranges("scattered").SectorsPerRequest() == 32',
        f'Ranges("dense").Flops() == {2 * FLOATS}',
    )
