"""Products of quantized weights. The activations are quantized first, as the CPU does it.

Weights stay in ggml's layout. A few columns stream them as they lie; for many columns
they are first unpacked into panels, so that the tiled kernel is the same for every type.
"""

from collections.abc import Hashable
from dataclasses import dataclass

from ggml_gpu.core.graph import Dispatch, Target, ceil_div, round_up
from ggml_gpu.core.types import F32, I32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.orders import RUN, BlockOrder
from ggml_gpu.cpu.quants import WEIGHT_TYPES
from ggml_gpu.ops.base import Plan
from ggml_gpu.ops.matmul.product import Product, Scratch, in_pieces, scratch_limit

# The most runs for one dispatch: lavapipe leaves every loop of an invocation after 65,535 iterations in all.
_MAX_RUNS = 2048
_RUN_BYTES = 48  # of a quantized or unpacked run: its codes, and a quad of scales and sums
_SPAN = 8  # runs in the largest block; rows of runs are padded to whole spans
_MIN_TILED_COLUMNS = 12
_WIDE_TILE_OUTPUTS = 256 * 64 * 64  # fewer of the wide tiles would not fill a GPU
_FEW_SPANS = 512  # up to here, each activation gets a thread of its own
_THREADS = 256
STREAMED = ("ops/matmul/mul_mat_vec_lanes", "ops/matmul/mul_mat_vec_superblocks")
STREAMED_ROWS = 8  # to a workgroup of those


def has_tiles(order: BlockOrder, target: Target) -> bool:
    return target.hardware.fast_floats and (order.lanes == 1 or order.step == 1)


def plan(product: Product, order: BlockOrder, target: Target) -> Plan:
    runs = round_up(product.k // RUN, _SPAN)
    micro = _micro_tile(product, order, target)
    tiled = (
        has_tiles(order, target)
        and product.n >= _MIN_TILED_COLUMNS
        and runs <= _MAX_RUNS
        and max(16 * micro[0], 8 * micro[1]) * runs * _RUN_BYTES <= scratch_limit(target)
    )
    planner = _Planner(order, target, runs, micro if tiled else None)
    return in_pieces(product, target, planner.scratch, planner.plan)


def _micro_tile(product: Product, order: BlockOrder, target: Target) -> tuple[int, int]:
    """The rows and columns of one of a tile's 16 x 8 threads, as timed on an H200. Each is a power of two."""
    if target.hardware.software or order.lanes > 1:
        rows, columns = 2, 4
    else:
        rows, columns = 4, 8 if product.out.elements >= _WIDE_TILE_OUTPUTS else 4
    return rows, min(columns, 1 << (ceil_div(product.widest_tile, 8) - 1).bit_length())


@dataclass
class _Planner:
    order: BlockOrder
    target: Target
    runs: int
    micro: tuple[int, int] | None  # if tiled
    quantized: View | None = None  # the activations that scratch holds, which the next piece may share

    @property
    def tile(self) -> tuple[int, int]:
        return (16 * self.micro[0], 8 * self.micro[1]) if self.micro else (1, 1)

    def _panels(self, name: str, operand: View, width: int) -> View:
        rows = round_up(operand.ne[1], width) * operand.ne[2] * operand.ne[3]
        return View.packed(I32, [rows * self.runs * _RUN_BYTES // 4], scratch=f"{name} panels")

    def scratch(self, product: Product) -> Scratch:
        return Scratch(
            a=self._panels("a", product.a, self.tile[0]).packed_size if self.micro else 0,
            b=self._panels("b", product.b, self.tile[1]).packed_size,
            out=product.out.elements * 64 if self.runs > _MAX_RUNS else 0,
        )

    def plan(self, product: Product) -> Plan:
        kind = WEIGHT_TYPES[product.a.type.name]
        columns = self._panels("b", product.b, self.tile[1])
        params = {"subblocks": self.runs, "width": self.tile[1]}
        if self.quantized != product.b:
            self.quantized = product.b
            groups = columns.packed_size // (_SPAN * _RUN_BYTES)
            constants: dict[str, Hashable] = {"by_four": self.order.by_four and kind.activations == "q8_k"}
            constants["prologue"] = None
            constants["speculative"] = not self.target.hardware.software
            views = {"b": product.b, "columns": columns}
            threads = 256 if groups <= _FEW_SPANS and not self.target.hardware.software else 64
            shader = f"ops/matmul/quantize_{kind.activations}"
            yield Dispatch(shader, groups, threads, views, params, constants, "columns")

        views = {"a": product.a, "columns": columns, "out": product.out}
        unroll = not self.target.hardware.software and self.target.hardware.fast_floats
        constants = {"order": self.order, "kind": kind, "unroll": unroll, "weights": product.a.type}
        constants["fuses_chains"] = self.target.profile.fuses_chains
        plain_groups = ceil_div(product.out.elements, _THREADS)
        if self.micro:
            yield from self._tiled(product, columns, constants)
            each = 1 if self.target.hardware.software else 16  # lavapipe's loop limit allows only one
            groups = ceil_div(product.m, each * 64) * product.out.rows
            yield Dispatch("ops/matmul/block_repair", groups, 64, views, params, constants | {"each": each})
        elif self.runs <= _MAX_RUNS:
            yield self._streamed(product, views, params, constants)
        else:
            views["carry"] = View.packed(F32, (16, product.out.elements), scratch="temp")
            for first in range(0, product.k // RUN, _MAX_RUNS):
                span = {"first": first, "last": min(first + _MAX_RUNS, product.k // RUN)}
                yield Dispatch("ops/matmul/block_long", plain_groups, _THREADS, views, params | span, constants)

    def _streamed(
        self, product: Product, views: dict[str, View], params: dict[str, int], constants: dict[str, Hashable]
    ) -> Dispatch:
        a = product.a
        # A stage is whole quads of a row. The shorter one, which leaves room for more workgroups, is for lanes.
        spans = 4 if self.order.lanes > 1 and a.type.row_size(4 * _SPAN * RUN) % 16 == 0 else 8
        shape = {
            "stage_superblocks": spans,
            "aligned": all(at % 16 == 0 for at in (a.offset, *a.nb[1:])),
            "ragged": product.k % (_SPAN * RUN) != 0,
            "single_column": product.b.rows == 1,
        }
        groups = ceil_div(product.m, STREAMED_ROWS) * product.b.rows
        return Dispatch(STREAMED[self.order.lanes == 1], groups, 8 * STREAMED_ROWS, views, params, constants | shape)

    def _tiled(self, product: Product, columns: View, constants: dict[str, Hashable]) -> Plan:
        rows = self._panels("a", product.a, self.tile[0])
        groups = rows.packed_size // (256 * _RUN_BYTES)
        params = {"subblocks": self.runs, "width": self.tile[0]}
        yield Dispatch(
            "ops/matmul/block_unpack",
            groups,
            256,
            {"a": product.a, "rows": rows},
            params,
            constants,
        )
        tiles = ceil_div(product.m, self.tile[0]) * ceil_div(product.n, self.tile[1]) * product.batches
        params = {"subblocks": self.runs, "a_ne2": product.a.ne[2], "a_ne3": product.a.ne[3]}
        views = {"rows": rows, "columns": columns, "out": product.out}
        shape = {"micro": self.micro, "stage_subblocks": 2 if self.order.lanes == 1 else 4}
        yield Dispatch("ops/matmul/block_tiled", tiles, 16 * 8, views, params, constants | shape)
