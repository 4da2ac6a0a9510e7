"""The grids of the IQ types, in GPU memory. As an array in the shader, each thread would get a copy of its own."""

import functools
from dataclasses import replace

import numpy as np

from ggml_gpu.core.graph import Dispatch
from ggml_gpu.core.types import I32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.quants import WEIGHT_TYPES, Table
from ggml_gpu.runtime import transfer
from ggml_gpu.runtime.gpu import Gpu


def with_grid(gpu: Gpu, dispatch: Dispatch) -> Dispatch:
    """Adds the view "patterns" if the view "a" has a type that needs it, so that no op has to."""
    kind = WEIGHT_TYPES.get(dispatch.views["a"].type.name) if "a" in dispatch.views else None
    if not (kind and kind.table and kind.table.has_grid):
        return dispatch
    return replace(dispatch, views={**dispatch.views, "patterns": _uploaded(gpu, kind.table)})


@functools.cache
def _uploaded(gpu: Gpu, table: Table) -> View:
    codes = table.grid().view(np.uint8)
    view = View.packed(I32, [codes.size // 4])
    transfer.write(gpu, view.memory, 0, codes.data)
    return view
