"""name_memory. The GPU tests give it PyTorch's, CuPy's and JAX's own arrays."""

import types

import gpuprof
import numpy
import pytest
from gpuprof import _memory
from numpy.lib.array_utils import byte_bounds

GRID = numpy.zeros((6, 10), dtype=numpy.float32)
VIEWS = [GRID, GRID[2:4], GRID[:, 3], GRID.T, GRID[::-2, ::-1], GRID[1, 1, ...], GRID[:0]]


@pytest.mark.parametrize("view", VIEWS)
def test_an_array_lies_where_numpy_says(view):
    low, high = byte_bounds(view)
    on_gpu = types.SimpleNamespace(__cuda_array_interface__=view.__array_interface__)
    assert _memory._extents(view, None) == _memory._extents(on_gpu, None) == [(low, high - low)]


def test_an_address_may_be_an_integer_of_numpy():
    assert _memory._extents(numpy.uint64(2**63), numpy.int32(10)) == [(2**63, 10)]
    with pytest.raises(gpuprof.Error, match="needs nbytes"):
        gpuprof.name_memory(numpy.uint64(4096), "raw")


def test_a_label_reaches_the_trace(gpu):
    gpuprof.name_memory(GRID, "grid")
    with gpuprof.profile() as p:
        gpuprof.name_memory(0x10000, "raw", nbytes=4096)
        gpu.migrate(GRID.ctypes.data, GRID.nbytes)
        gpu.migrate(0x10000, 4096)
    assert p.check(
        'Migrations().Of("grid").Bytes() == 240', 'Migrations().Of("raw").Bytes() == 4096'
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], "list"), "where a list lies"),
        ((0x1000, "address"), "needs nbytes"),
        ((0x1000, "address", -1), "negative"),
        ((GRID, "part", 8), "give a slice"),
        (("grid", GRID), "then its label"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(gpuprof.Error, match=message):
        gpuprof.name_memory(*arguments)
