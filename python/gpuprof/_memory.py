"""Names for memory, whose place is read from a tensor or an array without importing its package."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from . import _library
from ._errors import Error


class _Extent(NamedTuple):
    address: int
    size: int


def name_memory(data: object, label: str, nbytes: int | None = None) -> None:
    """Labels the memory of a PyTorch, CuPy, JAX, Numba or NumPy array, or `nbytes` at an address.

    Reports show the label, and `.Of(label)` selects it. It works before recording too. A view is
    labelled from its first byte to its last, and an empty label removes one.
    """
    if not isinstance(label, str):
        raise Error('name_memory takes the memory and then its label, as in (weights, "weights").')
    extents = _extents(data, nbytes)
    if (library := _library.if_any()) is not None:
        for address, size in extents:
            library.gpuprof_name_memory(address, size, _library.name_bytes(label))


def _extents(data: Any, nbytes: int | None) -> list[_Extent]:
    # NumPy's integers are Integral too. As arrays, they would give the place of the number itself.
    if isinstance(data, numbers.Integral):
        address = int(data)
        if nbytes is None or not 0 <= address <= address + int(nbytes) < 2**64:
            raise Error("name_memory needs nbytes with an address, and neither can be negative.")
        return [_Extent(address, int(nbytes))]
    if nbytes is not None:
        raise Error("name_memory takes nbytes only with an address. For a part, give a slice.")
    # PyTorch and JAX come first, since they refuse the array interface for tensors that need
    # gradients, for sharded arrays and for some types.
    if hasattr(data, "data_ptr"):
        item = data.element_size()
        strides = [stride * item for stride in data.stride()]
        return [_strided(data.data_ptr(), data.shape, strides, item)]
    if hasattr(data, "addressable_shards"):
        shards = [shard.data for shard in data.addressable_shards]
        return [_Extent(shard.unsafe_buffer_pointer(), shard.nbytes) for shard in shards]
    for name in ("__cuda_array_interface__", "__array_interface__"):
        if (interface := getattr(data, name, None)) is not None:
            return [_described(interface, getattr(data, "itemsize", None))]
    raise Error(
        f"name_memory cannot tell where a {type(data).__name__} lies. "
        "Give a tensor, an array, or an address and nbytes."
    )


def _described(interface: Mapping[str, Any], item: int | None) -> _Extent:
    if item is None:
        item = int(interface["typestr"][2:].partition("[")[0])  # "<f4", or "<M8[ns]"
    address, shape = interface["data"][0], interface["shape"]
    if interface.get("strides") is None:
        return _Extent(address, math.prod(shape) * item)
    return _strided(address, shape, interface["strides"], item)


def _strided(first: int, shape: Sequence[int], strides: Sequence[int], item: int) -> _Extent:
    if 0 in shape:
        return _Extent(first, 0)
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    below = sum(reach for reach in reaches if reach < 0)
    return _Extent(first + below, sum(map(abs, reaches)) + item)
