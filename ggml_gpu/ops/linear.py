"""Linear algebra other than mul_mat."""

from ggml_gpu.core.dispatch import OUT, Dispatch, Plan, Variant
from ggml_gpu.core.errors import expect, require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.types import F16, F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.orders import ThreadOrder
from ggml_gpu.ops import rows
from ggml_gpu.ops.base import Op, apply, check, expect_shapes, expect_tensors, plan
from ggml_gpu.ops.matmul import floats
from ggml_gpu.ops.matmul.product import Product
from ggml_gpu.ops.split import fitting
from ggml_gpu.ops.target import Target

__all__ = ["out_prod", "solve_tri"]

_THREADS = 64


def out_prod(a: Tensor, b: Tensor) -> Tensor:
    """The sum of the outer products of the rows of `a` and of the F32 tensor `b`: in NumPy's terms, b.T @ a.

    `a` is F32, F16 or quantized. Its batches may repeat only if it is F32.
    """
    expect_tensors("out_prod", a, b)
    repeats = all(a.ne[axis] and b.ne[axis] % a.ne[axis] == 0 for axis in (2, 3))
    expect(a.ne[1] == b.ne[1] and repeats, f"out_prod: shapes {a.shape} and {b.shape} do not match")
    return apply("out_prod", View.packed(F32, (a.ne[0], b.ne[0], *b.ne[2:])), max(b.ndim, 2), a, b)


def solve_tri(a: Tensor, b: Tensor, left: bool = True, lower: bool = True, uni: bool = False) -> Tensor:
    """The x for which a @ x = b, given the lower triangle of `a`. Both are contiguous F32. ggml has no other form."""
    expect_tensors("solve_tri", a, b)
    expect(left and lower and not uni, "solve_tri: ggml solves only with left=True, lower=True and uni=False")
    expect_shapes("solve_tri", a=(a, (b.ne[1], *b.ne[1:])))
    return apply("solve_tri", View.packed(F32, b.ne), b.ndim, a, b)


def _conversion(view: View) -> Node:
    return Node("cpy", View.packed(F32, view.ne, scratch="as floats"), (view,))


def check_as_floats(view: View, target: Target) -> None:
    if view.type not in (F32, F16):
        require(view.type.block > 1 or view.type.name in target.profile.dot, f"{view.type.name} is no type of weight")
        check(_conversion(view), target)
        rows.require_whole(target, _conversion(view).out)


def as_floats(view: View, target: Target) -> tuple[View, Plan]:
    """A view that the float products read as ggml's to_float does, and the work that fills it."""
    if view.type in (F32, F16):
        return view, iter(())
    conversion = _conversion(view)
    return conversion.out, plan(conversion, target)


def _check_outer(node: Node, target: Target) -> None:
    a, b = node.source(0), node.source(1)
    rows.require_types(b, "f32")
    rows.require_dense(a)
    require(a.type in (F32, F16) or a.type.block > 1, f"the CPU does not take {a.type.name} here")
    require(a.type == F32 or a.ne[2:] == b.ne[2:], "the CPU repeats the first operand only if it is f32")
    require(a.ne[1], "there must be a row")
    rows.require_whole(target, View.packed(F32, a.ne[1:2]))
    check_as_floats(a, target)


def _plan_outer(node: Node, target: Target) -> Plan:
    """Each output is one fma chain down the rows, as in the transposed product of 2023 on one thread."""
    a, converting = as_floats(node.source(0), target)
    yield from converting
    product = Product(a.permuted(1, 0, 2, 3), node.source(1).permuted(1, 0, 2, 3), node.out)
    yield from floats.plan(product, ThreadOrder(1, "fused"), target)


def _check_solve(node: Node, target: Target) -> None:
    for view in (node.source(0), node.source(1)):
        rows.require_types(view, "f32")
        require(view.contiguous, "the operands must be contiguous")
        rows.require_whole(target, view.slice(2, 0, 1).slice(3, 0, 1))


def _plan_solve(node: Node, target: Target) -> Plan:
    columns, size = node.out.ne[:2]
    # One column is dense, so its loop is a dot product's.
    variant, vector = Variant("ops/solve_tri"), target.profile.f32tail if columns == 1 else target.profile.solve
    at_once = max(rows.THREAD_STEPS // (size + 2), 1) if target.hardware.limits_loops else size
    for views in fitting({"a": node.source(0), "b": node.source(1), "out": node.out}, (2, 3), target):
        groups = ceil_div(views["out"].elements // size, _THREADS)
        for first in range(0, size, at_once):
            params = {"first": first, "last": min(first + at_once, size), "vector": vector}
            yield Dispatch(variant, groups, _THREADS, views, OUT, params)


Op(_check_outer, _plan_outer).register("out_prod")
Op(_check_solve, _plan_solve).register("solve_tri")
