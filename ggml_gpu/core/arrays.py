"""The tensors that NumPy's arrays stand for."""

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.core.errors import ArgumentError, expect
from ggml_gpu.core.types import BY_DTYPE, Type, type_named


def layout_of(data: NDArray[np.generic], type: str | None) -> tuple[Type, tuple[int, ...]]:
    """The type and ne of the tensor that an array stands for."""
    expect(data.ndim <= 4, f"a tensor has at most 4 dimensions, and this array has {data.ndim}")
    ne = data.shape[::-1] or (1,)
    if type is None:
        if data.dtype.name not in BY_DTYPE:
            raise ArgumentError(f"ggml has no type for {data.dtype.name}; convert the array, or name its blocks' type")
        return BY_DTYPE[data.dtype.name], ne
    kind = type_named(type)
    if data.dtype.name == kind.dtype:
        return kind, ne
    expect(data.dtype == np.uint8, f"a {kind.name} tensor is made from uint8 rows of blocks, not {data.dtype.name}")
    expect(ne[0] % kind.size == 0, f"rows of {ne[0]} bytes are not whole {kind.name} blocks of {kind.size} bytes")
    return kind, (ne[0] // kind.size * kind.block, *ne[1:])
