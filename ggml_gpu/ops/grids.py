"""The grids of the IQ types, in GPU memory. As an array in the shader, each thread would get a copy of its own."""

import functools

from ggml_gpu.core.dispatch import Views
from ggml_gpu.core.types import I32, Type
from ggml_gpu.core.view import Memory, View
from ggml_gpu.cpu.quants import WEIGHT_TYPES


@functools.cache
def grid_views(type: Type) -> Views:
    """What a kernel that reads this type through quant/block.wgsl binds beside it."""
    kind = WEIGHT_TYPES.get(type.name)
    if not (kind and kind.table and kind.table.has_grid):
        return {}
    codes = kind.table.grid().tobytes()
    return {"patterns": View.packed(I32, [len(codes) // I32.size], Memory(len(codes), contents=codes))}
