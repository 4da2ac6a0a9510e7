"""The weights that AMX's buffer type takes, which is asked before repack's, and how it multiplies by them."""

from ggml_gpu.core.errors import require
from ggml_gpu.core.types import F16, F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.lanes import AMX_F16
from ggml_gpu.cpu.orders import SUBBLOCK, BlockOrder, LaneOrder
from ggml_gpu.cpu.profile import Setup
from ggml_gpu.cpu.quants import WEIGHT_TYPES

_TILES = 32  # the rows, and the columns, of the four tiles that it takes at a time
_WAY_OUT = "; give --no-repack (repack=False in Python), or a profile without amx"


def holds(weight: View, cpu: Setup) -> bool:
    if not (cpu.profile.amx and cpu.repack) or weight.ne[1] % _TILES:
        return False
    if weight.type == F16:
        return weight.ne[0] % AMX_F16.lanes == 0
    return weight.type.name in WEIGHT_TYPES and WEIGHT_TYPES[weight.type.name].amx


def order_of(a: View, b: View, weight: View) -> LaneOrder | BlockOrder:
    """Refuses what the buffer type has no kernel for, and what its kernels misread."""
    whole = a.offset == weight.offset and a.ne == weight.ne
    # F16 is stored as it is. The others are laid out anew, and some grow.
    some_rows = a.type == F16 and a.ne[1] % _TILES == 0 and a.ne[0] % AMX_F16.lanes == 0
    require(a.contiguous and (whole or some_rows), f"AMX holds this weight, and cannot take this view of it{_WAY_OUT}")
    require(b.contiguous and b.type == F32, f"AMX holds this weight, and takes only contiguous f32 with it{_WAY_OUT}")
    require(b.rows == b.ne[1], f"AMX holds this weight, and reads past its end for a second batch{_WAY_OUT}")
    if a.type == F16:
        return AMX_F16
    unset = a.ne[0] == SUBBLOCK and b.ne[1] >= _TILES
    require(not unset, f"AMX holds this weight, and adds rows of one block to memory that it never set{_WAY_OUT}")
    return BlockOrder("amx", WEIGHT_TYPES[a.type.name].step)
