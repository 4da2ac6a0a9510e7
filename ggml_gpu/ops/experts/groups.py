"""mul_mat_id for many rows. They are sorted by expert into tiles, each of which is a batch of one product.

How many rows an expert gets is known only on the GPU, so there are tiles for the worst case, and the kernels
leave at once from those that stay vacant.
"""

from dataclasses import dataclass
from typing import NamedTuple

from ggml_gpu.core.dispatch import OUT, Dispatch, Plan, Variant
from ggml_gpu.core.errors import require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import round_up
from ggml_gpu.core.types import F32, I32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.mul_mat_id import Share
from ggml_gpu.cpu.orders import BlockOrder
from ggml_gpu.ops import rows
from ggml_gpu.ops.experts.choice import ChosenProduct
from ggml_gpu.ops.matmul import blocks
from ggml_gpu.ops.matmul.plan import multiply
from ggml_gpu.ops.split import placed
from ggml_gpu.ops.target import Target

_ROUTING_THREADS = 256
_MOVING_THREADS = 128
_MAX_LOOPED_ROWS = 1 << 20  # that can be routed on an adapter that limits loops


@dataclass(frozen=True)
class _Route(Variant):
    counters: int


class _Tiles(NamedTuple):
    width: int
    experts: View  # of each tile
    places: View  # the row at each place of each tile


def _counters(node: Node) -> int:
    return round_up(node.source(0).ne[2] + 1, 512)


def _row_size(node: Node) -> int:
    return max(node.source(0).ne[:2]) * F32.size


def _width(node: Node, share: Share, target: Target) -> int:
    """With 1, mul_mat_vec takes the rows. An expert's rows then run together, and find its weights in the cache."""
    average = min(node.source(2).elements // node.source(0).ne[2], share.most)
    choices = (
        target.tuning.block_tile_widths if isinstance(share.order, BlockOrder) else target.tuning.float_tile_widths
    )
    if isinstance(share.order, BlockOrder) and not blocks.has_tiles(share.order, target):
        return 1
    widths = (width for least, width in choices if average >= least)
    return next((width for width in widths if width * _row_size(node) <= target.scratch_size), 1)


def _tiles(node: Node, share: Share, target: Target) -> _Tiles:
    width, experts = _width(node, share, target), node.source(0).ne[2] + 1
    taken = min(node.source(2).elements, experts * share.most)
    count = (taken + min(experts, taken // share.least) * (width - 1)) // width
    return _Tiles(
        width,
        View.packed(I32, (1, 1, count), scratch="tile experts"),
        View.packed(I32, [count * width], scratch="tile places"),
    )


def check(node: Node, share: Share, target: Target) -> None:
    require(4 * _counters(node) < target.hardware.workgroup_memory, "there are too many experts for this adapter")
    rows.require_short(node.source(2).elements, _MAX_LOOPED_ROWS, target)
    rows.require_short(_row_size(node) // F32.size, rows.THREAD_STEPS * _MOVING_THREADS, target)
    one_token = (view.slice(2, 0, 1) for view in (node.source(1), node.out))
    rows.require_whole(target, node.source(2), _tiles(node, share, target).places, *one_token)


def plan(node: Node, share: Share, target: Target) -> Plan:
    a, ids = node.source(0), node.source(2)
    tiles = _tiles(node, share, target)
    views = {"ids": ids, "tile_experts": tiles.experts, "places": tiles.places}
    params = {"experts": a.ne[2], "width": tiles.width, "least": share.least, "most": share.most}
    yield Dispatch(
        _Route("ops/experts/route", _counters(node)), 1, _ROUTING_THREADS, views, ("tile_experts", "places"), params
    )

    at_once = max(target.scratch_size // (tiles.width * _row_size(node)), 1)
    for first in range(0, tiles.experts.elements, at_once):
        last = min(first + at_once, tiles.experts.elements)
        places = tiles.places.slice(0, first * tiles.width, last * tiles.width)
        some = _Tiles(tiles.width, tiles.experts.slice(2, first, last), places)
        sorted_rows = View.packed(F32, (a.ne[0], tiles.width, last - first), scratch="sorted rows")
        products = View.packed(F32, (a.ne[1], tiles.width, last - first), scratch="sorted products")
        yield from _move(node, some, sorted_rows, target, gathers=True)
        yield from multiply(ChosenProduct(a, sorted_rows, products, some.experts), share.order, target)
        yield from _move(node, some, products, target, gathers=False)


def _move(node: Node, tiles: _Tiles, sorted_view: View, target: Target, *, gathers: bool) -> Plan:
    name, unsorted = ("b", node.source(1)) if gathers else ("out", node.out)
    variant, writes = (Variant("ops/experts/gather"), ("tiles",)) if gathers else (Variant("ops/experts/scatter"), OUT)
    for piece, origin in placed({"out": unsorted}, (2,), target):
        views = {name: piece["out"], "tiles": sorted_view, "tile_experts": tiles.experts, "places": tiles.places}
        params = {"experts": node.source(0).ne[2], "used": node.out.ne[1], "first_token": origin[2]}
        yield Dispatch(variant, sorted_view.rows, _MOVING_THREADS, views, writes, params)
