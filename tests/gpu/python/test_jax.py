"""JAX, which may launch from threads of its own."""

import gpuprof
import pytest
from gpuprof import _memory

jax = pytest.importorskip("jax")


def test_a_fused_function_is_one_kernel_a_call(gpu_profiler):
    fused = jax.jit(lambda x: jax.numpy.sin(x) * 2 + 1)
    x = jax.numpy.ones(1024, dtype=jax.numpy.float32)
    fused(x).block_until_ready()
    with gpu_profiler.profile() as p:
        for _ in range(4):
            with gpuprof.range("step"):
                y = fused(x).block_until_ready()
        with gpuprof.range("read"):
            jax.device_get(y)
    print(p.check('Kernels().Each("step").Count() == 1'))
    gpu_profiler.check(
        p,
        'Kernels().EachDuring("step").Count() == 1',
        'Ranges("step").Count() == 4',
        'Copies(kDeviceToHost).During("read").Bytes() == 4096',
    )


def test_an_array_is_named_where_its_interface_says(gpu_profiler):
    x = jax.numpy.ones((16, 64), dtype=jax.numpy.float32).block_until_ready()
    assert _memory._extents(x, None) == [(x.__cuda_array_interface__["data"][0], 4096)]
    gpuprof.name_memory(x, "x")
