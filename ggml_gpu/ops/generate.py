"""Ops that make each element of their result from its index."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ggml_gpu.core.dispatch import OUT, Dispatch, Params, Plan, Views
from ggml_gpu.core.enums import ENUMS
from ggml_gpu.core.errors import expect, require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.tensor import Engine, Tensor, Work
from ggml_gpu.core.types import F32, I32
from ggml_gpu.core.view import View
from ggml_gpu.ops import rows
from ggml_gpu.ops.base import Op, apply, expect_tensors, op_params
from ggml_gpu.ops.copy import FLOATS, in_quads
from ggml_gpu.ops.indexed import as_column
from ggml_gpu.ops.split import ELEMENTS, ROWS, footprint, placed
from ggml_gpu.ops.target import Target
from ggml_gpu.ops.variants import ByUnit

__all__ = ["add_id", "arange", "diag", "fill", "pad_reflect_1d", "repeat", "repeat_4d", "timestep_embedding", "tri"]

_THREADS = 256
_FAR = 2**31 - 1
# For each kind of triangle, in ggml's order: the lowest and highest column minus row that it keeps.
_TRIANGLES = ((0, _FAR), (1, _FAR), (-_FAR, 0), (-_FAR, -1))


def fill(a: Tensor, c: float) -> Tensor:
    """A tensor of `c` with the shape and type of `a`, which is F32 or F16."""
    expect_tensors("fill", a)
    return apply("fill", View.packed(a.view.type, a.ne), a.ndim, a, params=op_params("fill", "f", c))


def arange(device: Engine, start: float, stop: float, step: float) -> Tensor:
    """F32 values from `start` to just before `stop`. The device stands for ggml's context."""
    params = op_params("arange", "3f", start, stop, step)
    first, end, stride = np.frombuffer(params, "<f4")
    with np.errstate(all="ignore"):
        count = float((end - first) / stride)
    expect(end > first and 0 < count <= _FAR, f"arange: steps of {step} do not lead up from {start} to {stop}")
    node = Node("arange", View.packed(F32, [math.ceil(count)]), (), params.ljust(64, b"\0"))
    device.check(node)
    return Tensor(device, node.out, 1, Work(node, ()))


def repeat(a: Tensor, b: Tensor) -> Tensor:
    """Tiles `a` to the shape of `b`."""
    expect_tensors("repeat", b)
    return _repeated(a, b.ne, b.ndim)


def repeat_4d(a: Tensor, ne0: int, ne1: int, ne2: int, ne3: int) -> Tensor:
    op_params("repeat", "4I", ne0, ne1, ne2, ne3)
    return _repeated(a, (int(ne0), int(ne1), int(ne2), int(ne3)), 4)


def _repeated(a: Tensor, ne: tuple[int, ...], dimensions: int) -> Tensor:
    expect_tensors("repeat", a)
    tiles = all(whole % part == 0 if part else whole == 0 for whole, part in zip(ne, a.ne, strict=True))
    expect(tiles, f"repeat: {a.view} does not tile ne={list(ne)}")
    return apply("repeat", View.packed(a.view.type, ne), dimensions, a)


def pad_reflect_1d(a: Tensor, p0: int, p1: int) -> Tensor:
    """Lengthens each F32 row by `p0` before and `p1` after, with its mirror images in its end elements."""
    expect_tensors("pad_reflect_1d", a)
    params = op_params("pad_reflect_1d", "2i", p0, p1)
    expect(0 <= p0 < a.ne[0] and 0 <= p1 < a.ne[0], f"pad_reflect_1d: rows of {a.ne[0]} cannot give {p0} and {p1}")
    return apply("pad_reflect_1d", View.packed(F32, (a.ne[0] + int(p0 + p1), *a.ne[1:])), a.ndim, a, params=params)


def tri(a: Tensor, type: str) -> Tensor:
    """Keeps a triangle of each square matrix: "upper", "lower", or with the diagonal, "upper_diag" or "lower_diag"."""
    expect_tensors("tri", a)
    expect(type in ENUMS["tri"], f"tri: the type is one of {ENUMS['tri']}, not {type!r}")
    expect(a.ne[0] == a.ne[1], f"tri takes square matrices, not {a.view}")
    return apply(
        "tri", View.packed(a.view.type, a.ne), a.ndim, a, params=op_params("tri", "i", ENUMS["tri"].index(type))
    )


def diag(a: Tensor) -> Tensor:
    """Makes each matrix of one row into a square one with that diagonal."""
    expect_tensors("diag", a)
    expect(a.ne[1] == 1, f"diag takes matrices of one row, not {a.view}")
    return apply("diag", View.packed(a.view.type, (a.ne[0], a.ne[0], *a.ne[2:])), max(a.ndim, 2), a)


def add_id(a: Tensor, b: Tensor, ids: Tensor) -> Tensor:
    """Adds to each F32 row of `a` the row of `b` that the I32 matrix `ids` numbers for it.

    An id of -1 adds nothing. Nor does any other that is out of range, on which the CPU aborts.
    """
    expect_tensors("add_id", a, b, ids)
    expect(a.ne[0] == b.ne[0], f"add_id: the rows of {a.view} and {b.view} differ in length")
    numbers_rows = ids.view.type == I32 and ids.ne == (*a.ne[1:3], 1, 1)
    expect(numbers_rows, f"add_id: {a.view} needs i32 ids of ne={list(a.ne[1:3])}, not {ids.view}")
    return apply("add_id", View.packed(F32, a.ne), a.ndim, a, b, ids)


def timestep_embedding(timesteps: Tensor, dim: int, max_period: int) -> Tensor:
    """For each of a vector of F32 times, a row of `dim // 2` cosines and as many sines, and a zero if `dim` is odd."""
    expect_tensors("timestep_embedding", timesteps)
    params = op_params("timestep_embedding", "2i", dim, max_period)
    expect(dim >= 0 and timesteps.view.rows == 1, "timestep_embedding takes a vector, and a dim that is not negative")
    return apply("timestep_embedding", View.packed(F32, (int(dim), timesteps.ne[0])), 2, timesteps, params=params)


def _generated(
    shader: str,
    whole: Views,
    params: Params,
    target: Target,
    axes: Sequence[int] = ELEMENTS,
    uncut: Views | None = None,
) -> Plan:
    for views, origin in placed(whole, axes, target):
        out = views["out"]
        unit = 4 if in_quads(out) else 1
        groups = ceil_div(out.elements // unit, _THREADS)
        place = {"first0": origin[0], "first1": origin[1]}
        bound = {**views, **(uncut or {})}
        yield Dispatch(ByUnit(f"ops/generate/{shader}", unit), groups, _THREADS, bound, OUT, {**params, **place})


def filled(out: View, value: float, target: Target) -> Plan:
    if out.contiguous:
        out = View.packed(out.type, [out.elements], out.memory, out.offset)
    return _generated("fill", {"out": out}, {"value": value}, target)


def _taking(*types: str, whole_rows: bool = False) -> Callable[[Node, Target], None]:
    def check_operand(node: Node, target: Target) -> None:
        rows.require_types(node.source(0), *types)
        rows.require_dense(node.source(0), node.out)
        if whole_rows:
            rows.require_rows_fit(target, node.out)

    return check_operand


def _plan_fill(node: Node, target: Target) -> Plan:
    return filled(node.out, node.unpack("f")[0], target)


def _plan_arange(node: Node, target: Target) -> Plan:
    start, _, step = node.unpack("3f")
    return _generated("arange", {"out": node.out}, {"start": start, "step": step}, target)


def _plan_repeat(node: Node, target: Target) -> Plan:
    return _generated("repeat", {"a": node.source(0), "out": node.out}, {}, target)


def _plan_reflect(node: Node, target: Target) -> Plan:
    return _generated("reflect", {"a": node.source(0), "out": node.out}, {"left": node.unpack("i")[0]}, target, ROWS)


def _plan_band(node: Node, target: Target) -> Plan:
    lowest, highest = _TRIANGLES[node.unpack("i")[0]] if node.op == "tri" else (0, 0)
    return _generated("band", {"a": node.source(0), "out": node.out}, {"lowest": lowest, "highest": highest}, target)


def _plan_timesteps(node: Node, target: Target) -> Plan:
    views = {"a": node.source(0).permuted(1, 0, 2, 3).slice(0, 0, 1), "out": node.out}
    return _generated("timestep", views, {"max_period": node.unpack("2i")[1]}, target, ROWS)


def _biases(node: Node) -> View:
    return node.source(1).slice(2, 0, 1).slice(3, 0, 1)


def _check_add_id(node: Node, target: Target) -> None:
    _taking("f32", whole_rows=True)(node, target)
    rows.require_types(node.source(1), "f32")
    rows.require_dense(node.source(1))
    require(footprint(_biases(node)) <= target.hardware.binding_size, "b is larger than this adapter's bindings")


def _plan_add_id(node: Node, target: Target) -> Plan:
    views = {"a": node.source(0), "numbers": as_column(node.source(2)), "out": node.out}
    return _generated("add_id", views, {}, target, ROWS, {"b": _biases(node)})


Op(_taking("f32", "f16"), _plan_fill).register("fill")
Op(lambda node, target: rows.require_types(node.out, "f32"), _plan_arange).register("arange")
Op(_taking(*FLOATS, "i32", "i16"), _plan_repeat).register("repeat")
Op(_taking("f32", whole_rows=True), _plan_reflect).register("pad_reflect_1d")
Op(_taking(*FLOATS), _plan_band).register("tri", "diag")
Op(_taking("f32", whole_rows=True), _plan_timesteps).register("timestep_embedding")
Op(_check_add_id, _plan_add_id).register("add_id")
