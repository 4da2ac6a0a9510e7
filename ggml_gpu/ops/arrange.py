"""Ops that put parts of tensors in new places. They are plans of copies, and have no kernels of their own."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ggml_gpu.core.dispatch import Plan
from ggml_gpu.core.errors import expect, require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.view import View
from ggml_gpu.ops import rows
from ggml_gpu.ops.base import Op, apply, expect_tensors, op_params, plan
from ggml_gpu.ops.copy import copy_bits
from ggml_gpu.ops.generate import filled
from ggml_gpu.ops.target import Target

__all__ = ["acc", "concat", "pad", "pad_circular", "pad_ext", "pad_ext_circular", "roll", "set", "set_1d", "set_2d"]


def concat(a: Tensor, b: Tensor, dim: int) -> Tensor:
    """Joins two tensors of one type along ggml's axis `dim`."""
    expect_tensors("concat", a, b)
    params = op_params("concat", "i", dim)
    expect(0 <= dim < 4, f"concat: there is no axis {dim}")
    alike = a.type == b.type and all(a.ne[axis] == b.ne[axis] for axis in range(4) if axis != dim)
    expect(alike, f"concat: {a.view} and {b.view} differ in more than axis {dim}")
    ne = [length + (b.ne[axis] if axis == dim else 0) for axis, length in enumerate(a.ne)]
    return apply("concat", View.packed(a.view.type, ne), max(a.ndim, b.ndim), a, b, params=params)


def pad(a: Tensor, p0: int, p1: int, p2: int, p3: int) -> Tensor:
    """Adds zeros after each axis of an F32 tensor."""
    return _padded(a, (0, p0, 0, p1, 0, p2, 0, p3), False)


def pad_ext(a: Tensor, lp0: int, rp0: int, lp1: int, rp1: int, lp2: int, rp2: int, lp3: int, rp3: int) -> Tensor:
    """Adds zeros before and after each axis. A negative count takes elements away."""
    return _padded(a, (lp0, rp0, lp1, rp1, lp2, rp2, lp3, rp3), False)


def pad_circular(a: Tensor, p0: int, p1: int, p2: int, p3: int) -> Tensor:
    """As `pad`, with the elements from the other end for zeros."""
    return _padded(a, (0, p0, 0, p1, 0, p2, 0, p3), True)


def pad_ext_circular(
    a: Tensor, lp0: int, rp0: int, lp1: int, rp1: int, lp2: int, rp2: int, lp3: int, rp3: int
) -> Tensor:
    """As `pad_ext`, with the elements from the other end for zeros. At most an axis's length can go before it."""
    return _padded(a, (lp0, rp0, lp1, rp1, lp2, rp2, lp3, rp3), True)


def _padded(a: Tensor, counts: tuple[int, ...], circular: bool) -> Tensor:
    expect_tensors("pad", a)
    params = op_params("pad", "9i", *counts, circular)
    ne = [length + int(counts[2 * axis]) + int(counts[2 * axis + 1]) for axis, length in enumerate(a.ne)]
    expect(min(ne) >= 0, f"pad: that takes more from {a.view} than it has")
    return apply("pad", View.packed(a.view.type, ne), a.ndim, a, params=params)


def roll(a: Tensor, shift0: int, shift1: int, shift2: int, shift3: int) -> Tensor:
    """Moves an F32 tensor up each axis by less than its length. What leaves at one end comes in at the other."""
    expect_tensors("roll", a)
    shifts = (shift0, shift1, shift2, shift3)
    params = op_params("roll", "4i", *shifts)
    within = all(abs(shift) < length for shift, length in zip(shifts, a.ne, strict=True))
    expect(within, f"roll: the shifts {list(shifts)} are not within {a.view}")
    return apply("roll", View.packed(a.view.type, a.ne), a.ndim, a, params=params)


def set(a: Tensor, b: Tensor, nb1: int, nb2: int, nb3: int, offset: int) -> Tensor:
    """A copy of the contiguous F32 or I32 tensor `a`, with `b` written at these strides and offset in bytes."""
    return _overlaid("set", a, b, nb1, nb2, nb3, offset)


def set_1d(a: Tensor, b: Tensor, offset: int) -> Tensor:
    expect_tensors("set", a)
    return _overlaid("set", a, b, *a.nb[1:], offset)


def set_2d(a: Tensor, b: Tensor, nb1: int, offset: int) -> Tensor:
    expect_tensors("set", a)
    return _overlaid("set", a, b, nb1, *a.nb[2:], offset)


def acc(a: Tensor, b: Tensor, nb1: int, nb2: int, nb3: int, offset: int) -> Tensor:
    """As `set` for F32, where `b` is added to what is there."""
    return _overlaid("acc", a, b, nb1, nb2, nb3, offset)


def _overlaid(op: str, a: Tensor, b: Tensor, *layout: int) -> Tensor:
    expect_tensors(op, a, b)
    params = op_params(op, "4i", *layout)
    out = View.packed(a.view.type, a.ne)
    expect(_is_inside(out, b.view, layout), f"{op}: {b.view} does not lie inside {a.view} at those strides and offset")
    return apply(op, out, a.ndim, a, b, params=params)


def _window(out: View, b: View, layout: Sequence[int]) -> View:
    *strides, offset = map(int, layout)
    return replace(out, ne=b.ne, nb=(out.type.size, *strides), offset=out.offset + offset)


def _is_inside(out: View, b: View, layout: Sequence[int]) -> bool:
    return min(layout) >= 0 and layout[3] + _window(out, b, layout).extent <= out.packed_size


def _check_overlay(node: Node, target: Target) -> None:
    a, b, layout = node.source(0), node.source(1), node.unpack("4i")
    rows.require_types(a, *(("f32", "i32") if node.op == "set" else ("f32",)))
    rows.require_types(b, a.type.name)
    rows.require_dense(b)
    require(a.contiguous and node.out.contiguous, "the first operand must be contiguous")
    require(_is_inside(node.out, b, layout), "the second operand must lie inside the first")
    require(all(at % 4 == 0 for at in layout), "offsets and strides must be multiples of 4")
    window, reach = _window(node.out, b, layout), 0
    for stride, length in sorted(zip(window.nb, window.ne, strict=True)):
        require(length < 2 or stride > reach, "its rows overlap, and the CPU's threads would race")
        reach += stride * (length - 1)


def _plan_overlay(node: Node, target: Target) -> Plan:
    b = node.source(1)
    window = _window(node.out, b, node.unpack("4i"))
    yield from copy_bits(node.source(0), node.out, target)
    yield from copy_bits(b, window, target) if node.op == "set" else plan(Node("add", window, (window, b)), target)


def _moved(a: View, out: View, corner: Sequence[int], target: Target) -> Plan:
    """Copies `a` to where its first element has this index, without what falls outside."""
    for axis, start in enumerate(corner):
        first, stop = max(start, 0), min(start + a.ne[axis], out.ne[axis])
        if first >= stop:
            return
        a, out = a.slice(axis, first - start, stop - start), out.slice(axis, first, stop)
    yield from copy_bits(a, out, target)


def _tile_corners(a: View, out: View, shifts: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Where the copies of `a` start that cover `out`, if one starts at `shifts`."""
    starts = (range(-(-shift % part), whole, part) for shift, part, whole in zip(shifts, a.ne, out.ne, strict=True))
    return itertools.product(*starts)


def _check_concat(node: Node, target: Target) -> None:
    require(0 <= node.unpack("i")[0] < 4, "there is no such axis")
    if node.out.type.block > 1:
        require(all(node.source(side).dense_rows for side in (0, 1)), "blocks must lie side by side")


def _plan_concat(node: Node, target: Target) -> Plan:
    a, (dim,) = node.source(0), node.unpack("i")
    yield from _moved(a, node.out, (0, 0, 0, 0), target)
    yield from _moved(node.source(1), node.out, [a.ne[dim] if axis == dim else 0 for axis in range(4)], target)


def _check_pad(node: Node, target: Target) -> None:
    a, counts = node.source(0), node.unpack("9i")
    rows.require_types(a, "f32")
    if counts[8]:
        within = all(length > 0 and before <= length for before, length in zip(counts[:8:2], a.ne, strict=True))
        require(within, "the CPU reads outside the tensor when more than its length wraps before it")


def _plan_pad(node: Node, target: Target) -> Plan:
    a, counts = node.source(0), node.unpack("9i")
    if not counts[8] and max(counts) > 0:
        yield from filled(node.out, 0.0, target)
    for corner in _tile_corners(a, node.out, counts[:8:2]) if counts[8] else [counts[:8:2]]:
        yield from _moved(a, node.out, corner, target)


def _check_roll(node: Node, target: Target) -> None:
    rows.require_types(node.source(0), "f32")
    rows.require_dense(node.source(0))


def _plan_roll(node: Node, target: Target) -> Plan:
    for corner in _tile_corners(node.source(0), node.out, node.unpack("4i")):
        yield from _moved(node.source(0), node.out, corner, target)


Op(_check_concat, _plan_concat).register("concat")
Op(_check_pad, _plan_pad).register("pad")
Op(_check_roll, _plan_roll).register("roll")
Op(_check_overlay, _plan_overlay).register("set", "acc")
