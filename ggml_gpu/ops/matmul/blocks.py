"""Products of quantized weights.

Weights stay in ggml's layout. For a few columns, the mul_mat_vec kernels read them as they lie. For many columns
they are first unpacked into panels, so that the tiled kernel is the same for every type.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ggml_gpu.core.dispatch import OUT, Dispatch, Plan, Variant
from ggml_gpu.core.integers import ceil_div, round_up
from ggml_gpu.core.types import F32, Type
from ggml_gpu.core.view import View
from ggml_gpu.cpu.compiler import FUSED
from ggml_gpu.cpu.orders import SUBBLOCK, SUPERBLOCK, BlockOrder, Order
from ggml_gpu.cpu.quants import WEIGHT_TYPES, WeightType
from ggml_gpu.ops.grids import grid_views
from ggml_gpu.ops.matmul.activations import PER_SUPERBLOCK, SUBBLOCK_BYTES, Activations, panels, panels_size
from ggml_gpu.ops.matmul.product import Product, Scratch, pieces
from ggml_gpu.ops.matmul.prologue import Prologue
from ggml_gpu.ops.target import Target

_MAX_SUBBLOCKS = 2048  # of a row in one dispatch, which is within the limit of an adapter that `limits_loops`
_THREADS = 256
_TILE_THREADS = 16, 8  # along the rows and the columns
_VEC_ROWS = 8  # to a workgroup of mul_mat_vec, with eight threads to each


@dataclass(frozen=True)
class BlockKernel(Variant):
    order: BlockOrder
    weights: Type
    kind: WeightType
    unroll: bool
    fuses_chains: bool  # in an odd last block


@dataclass(frozen=True)
class _MulMatVec(BlockKernel):
    stage_superblocks: int
    aligned: bool  # whether every row starts on a quad
    ragged: bool  # whether a row ends inside a superblock
    single_column: bool
    stacked: int  # how many matrices count as one


@dataclass(frozen=True)
class _Tiled(BlockKernel):
    micro: tuple[int, int]  # the rows and columns of a thread
    stage_subblocks: int


@dataclass(frozen=True)
class _Repair(BlockKernel):
    each: int  # the outputs that a thread looks at


class _Piece(NamedTuple):
    gathering: list[Dispatch]
    product: Product
    order: BlockOrder
    activations: Activations
    columns: View  # that hold them
    thread_tile: tuple[int, int] | None  # if it is tiled

    @property
    def is_mul_mat_vec(self) -> bool:
        return not self.thread_tile and self.activations.subblocks <= _MAX_SUBBLOCKS

    @property
    def aligned(self) -> bool:
        return math.gcd(self.product.a.offset, *self.product.a.nb[1:]) % 16 == 0


def has_tiles(order: BlockOrder, target: Target) -> bool:
    return target.hardware.fast_floats and (order.lanes == 1 or order.step == 1)


class BlockProducts:
    """Products that run one after another, and share what they can."""

    def __init__(self, parts: Iterable[tuple[Product, Order]], target: Target) -> None:
        self._target = target
        self._pieces = [piece for product, order in parts for piece in _pieces(product, order, target)]

    def takes_prologue(self, operand: View) -> bool:
        """Whether one dispatch quantizes all of the operand, for all the products."""
        shared = self._pieces and self._pieces[0].activations
        return all(not p.gathering and p.activations == shared and p.product.b == operand for p in self._pieces)

    def takes_addend(self, out: View) -> bool:
        """Whether one mul_mat_vec makes all of this result, and so can add to it."""
        return len(self._pieces) == 1 and self._pieces[0].is_mul_mat_vec and self._pieces[0].product.out.ne == out.ne

    def plan(self, prologue: Prologue | None = None, addend: View | None = None) -> Plan:
        quantized = None
        for stack in self._stacks():
            piece = stack[0]
            yield from piece.gathering
            if piece.gathering or piece.activations != quantized:
                quantized = piece.activations
                yield quantized.quantize(self._target, prologue)
            if piece.is_mul_mat_vec:
                yield _mul_mat_vec(stack, addend, self._target)
            else:
                yield from _tiled(piece, self._target) if piece.thread_tile else _long(piece, self._target)

    def _stacks(self) -> list[list[_Piece]]:
        stacks: list[list[_Piece]] = []
        for piece in self._pieces:
            if stacks and _can_stack(stacks[-1], piece, self._target):
                stacks[-1].append(piece)
            else:
                stacks.append([piece])
        return stacks


def _pieces(product: Product, order: Order, target: Target) -> Iterator[_Piece]:
    assert isinstance(order, BlockOrder)
    subblocks = round_up(product.k // SUBBLOCK, PER_SUPERBLOCK)
    thread_tile = _thread_tile(product, order, subblocks, target)
    height, width = _tile(thread_tile) if thread_tile else (0, 1)

    def scratch(piece: Product) -> Scratch:
        return Scratch(
            a=panels_size(piece.a, subblocks, height) if height else 0,
            b=panels_size(piece.b, subblocks, width),
            out=piece.out.elements * 64 if subblocks > _MAX_SUBBLOCKS else 0,
        )

    type = WEIGHT_TYPES[product.a.type.name].activations
    of_a_token = product.a.weight is not None and product.b.rows == 1
    for gathering, piece in pieces(product, target, scratch):
        activations = Activations(piece.b, type, order.by_four and type == "q8_k", subblocks, width, of_a_token)
        yield _Piece(gathering, piece, order, activations, activations.view, thread_tile)


def _thread_tile(product: Product, order: BlockOrder, subblocks: int, target: Target) -> tuple[int, int] | None:
    """The rows and columns that a thread of the tiled kernel takes, if that kernel suits the product."""
    tuning = target.tuning
    if product.n < tuning.min_tiled_columns or subblocks > _MAX_SUBBLOCKS or not has_tiles(order, target):
        return None
    if order.lanes > 1:
        rows, columns = tuning.lanes_thread_tile
    else:
        rows, columns = (
            tuning.wide_thread_tile if product.out.elements >= tuning.wide_tile_outputs else tuning.thread_tile
        )
    tile = rows, min(columns, 1 << (ceil_div(product.widest_tile, _TILE_THREADS[1]) - 1).bit_length())
    return tile if max(_tile(tile)) * subblocks * SUBBLOCK_BYTES <= target.scratch_size else None


def _tile(thread_tile: tuple[int, int]) -> tuple[int, int]:
    return _TILE_THREADS[0] * thread_tile[0], _TILE_THREADS[1] * thread_tile[1]


def _shared(piece: _Piece, target: Target) -> tuple[BlockOrder, Type, WeightType, bool, bool]:
    """The fields of BlockKernel."""
    type = piece.product.a.type
    kind, order = WEIGHT_TYPES[type.name], piece.order
    has_odd_block = kind.dot.odd_tail and order.form == "vec_dot" and piece.product.k // SUBBLOCK % 2 == 1
    return order, type, kind, target.unroll, not has_odd_block or target.profile.oddblock == FUSED


def _views(piece: _Piece) -> dict[str, View]:
    a = piece.product.a
    return {"a": a, **grid_views(a.type), "columns": piece.columns, **piece.product.result}


def _can_stack(stack: list[_Piece], piece: _Piece, target: Target) -> bool:
    """Whether one mul_mat_vec can take the piece's matrix as more rows: it is alike, and its result follows theirs."""

    def kind(one: _Piece) -> object:
        a, out = one.product.a, one.product.out
        return one.order, one.activations, one.aligned, a.type, a.memory, a.nb[1], out.memory

    last = stack[-1]
    if not piece.is_mul_mat_vec or piece.gathering or last.gathering or kind(piece) != kind(last):
        return False
    before, after = last.product, piece.product
    plain = all(one.out.contiguous and one.batches == 1 and len(one.result) == 1 for one in (before, after))
    if not plain or after.out.offset != before.out.offset + before.out.packed_size:
        return False
    return max(view.extent for view in _stacked([*stack, piece]).values()) <= target.hardware.binding_size


def _stacked(stack: list[_Piece]) -> dict[str, View]:
    """The views of all the results, and of the lowest and the highest row, so that its binding covers every matrix."""
    a, out = stack[0].product.a, stack[0].product.out
    lowest = min(piece.product.a.offset for piece in stack)
    highest = max(piece.product.a.offset + (piece.product.m - 1) * a.nb[1] for piece in stack)
    return {
        "a": View(a.type, (a.ne[0], 2, 1, 1), (a.nb[0], highest - lowest, 0, 0), a.memory, lowest),
        "out": View.packed(F32, (sum(piece.product.m for piece in stack), out.ne[1]), out.memory, out.offset),
    }


def _mul_mat_vec(stack: list[_Piece], addend: View | None, target: Target) -> Dispatch:
    piece = stack[0]
    product, by_lanes = piece.product, piece.order.lanes > 1
    views, params = _views(piece), piece.activations.params | product.params
    if len(stack) > 1:
        views |= _stacked(stack)
        params["row_size"], first = product.a.nb[1], 0
        for number, a in enumerate(one.product.a for one in stack):
            offset = a.offset - views["a"].offset
            params |= {f"first{number}": first, f"rows{number}": a.ne[1], f"offset{number}": offset}
            first += a.ne[1]
    if addend:
        views["addend"] = addend
    variant = _MulMatVec(
        "ops/matmul/mul_mat_vec_lanes" if by_lanes else "ops/matmul/mul_mat_vec_superblocks",
        *_shared(piece, target),
        # A stage is whole quads of a row. The shorter one, which leaves room for more workgroups, is for lanes.
        stage_superblocks=4 if by_lanes and product.a.type.row_size(4 * SUPERBLOCK) % 16 == 0 else 8,
        aligned=piece.aligned,
        ragged=product.k % SUPERBLOCK != 0,
        single_column=product.b.rows == 1,
        stacked=len(stack),
    )
    groups = ceil_div(views["out"].ne[0], _VEC_ROWS) * product.b.rows
    return Dispatch(variant, groups, 8 * _VEC_ROWS, views, OUT, params)


def _tiled(piece: _Piece, target: Target) -> Plan:
    assert piece.thread_tile
    product, subblocks, shared = piece.product, piece.activations.subblocks, _shared(piece, target)
    a, (height, width), views = product.a, _tile(piece.thread_tile), _views(piece)
    rows = panels("a", a, subblocks, height)
    yield Dispatch(
        BlockKernel("ops/matmul/block_unpack", *shared),
        rows.packed_size // (_THREADS * SUBBLOCK_BYTES),
        _THREADS,
        {"a": a, **grid_views(a.type), "rows": rows},
        ("rows",),
        {"subblocks": subblocks, "width": height},
    )
    yield Dispatch(
        _Tiled("ops/matmul/block_tiled", *shared, piece.thread_tile, 2 if piece.order.lanes == 1 else 4),
        ceil_div(product.m, height) * ceil_div(product.n, width) * product.batches,
        math.prod(_TILE_THREADS),
        {"rows": rows, "columns": views["columns"], **product.result},
        OUT,
        {"subblocks": subblocks, "a_ne2": a.ne[2], "a_ne3": a.ne[3], **product.params},
    )
    each = 1 if target.hardware.limits_loops else 16  # a thread may have to redo them all
    groups, params = ceil_div(product.m, each * 64) * product.out.rows, piece.activations.params | product.params
    yield Dispatch(_Repair("ops/matmul/block_repair", *shared, each), groups, 64, views, OUT, params)


def _long(piece: _Piece, target: Target) -> Plan:
    product, variant = piece.product, BlockKernel("ops/matmul/block_long", *_shared(piece, target))
    views = _views(piece) | {"carry": View.packed(F32, (16, product.out.elements), scratch="temp")}
    count, groups = product.k // SUBBLOCK, ceil_div(product.out.elements, _THREADS)
    for first in range(0, count, _MAX_SUBBLOCKS):
        params = (
            piece.activations.params | product.params | {"first": first, "last": min(first + _MAX_SUBBLOCKS, count)}
        )
        yield Dispatch(variant, groups, _THREADS, views, ("out", "carry"), params)
