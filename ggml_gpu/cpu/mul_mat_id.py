"""Which kernel the CPU takes for each expert: ggml_compute_forward_mul_mat_id's choice."""

from typing import NamedTuple

from ggml_gpu.core.errors import require
from ggml_gpu.core.graph import Node
from ggml_gpu.cpu.extra_buffers import holder
from ggml_gpu.cpu.mul_mat import MIN_TILED_COLUMNS
from ggml_gpu.cpu.orders import BlockOrder, LaneOrder
from ggml_gpu.cpu.profile import Setup
from ggml_gpu.cpu.quants import WEIGHT_TYPES

NO_LIMIT = 0xFFFFFFFF


class Share(NamedTuple):
    """The order that the CPU keeps for the experts that get from `least` to `most` rows."""

    order: LaneOrder | BlockOrder
    least: int = 1
    most: int = NO_LIMIT

    @property
    def is_partial(self) -> bool:
        return (self.least, self.most) != (1, NO_LIMIT)


def cpu_shares(node: Node, cpu: Setup) -> list[Share]:
    """The choice never falls on tinyBLAS, or on repack's gemm."""
    a, all_rows = node.source(0), node.source(2).elements
    if a.type.name in cpu.profile.dot:
        return [Share(cpu.profile.dot[a.type.name])]
    require(a.type.name in WEIGHT_TYPES, f"ggml has no product for {a.type.name} weights")
    kind = WEIGHT_TYPES[a.type.name]
    if a.weight and holder(a.weight, node.op, cpu):
        aligned = all(at % a.weight.nb[2] == 0 for at in (a.offset - a.weight.offset, a.nb[2]))
        whole = aligned and (a.ne[:2], a.nb[1]) == (a.weight.ne[:2], a.weight.nb[1])
        require(
            whole, "the CPU repacks this weight, so a view of it must be whole experts; or use Device(repack=False)"
        )
        return [Share(BlockOrder("repack", kind.step))]
    vec_dot = BlockOrder("vec_dot", kind.step)
    if kind.tiled and cpu.profile.tiled and all_rows >= MIN_TILED_COLUMNS:
        return [Share(vec_dot, most=MIN_TILED_COLUMNS - 1), Share(BlockOrder("tiled", kind.step), MIN_TILED_COLUMNS)]
    return [Share(vec_dot)]
