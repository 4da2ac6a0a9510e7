"""Ops that sum or search rows."""

from dataclasses import replace

from ggml_gpu.core.dispatch import OUT, Dispatch, Plan, Variant
from ggml_gpu.core.errors import expect, require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.types import F32, I32
from ggml_gpu.core.view import View
from ggml_gpu.ops import rows
from ggml_gpu.ops.base import Op, apply, expect_tensors
from ggml_gpu.ops.split import ROWS, fitting, footprint
from ggml_gpu.ops.target import Target

__all__ = ["argmax", "cumsum", "mean", "sum", "sum_rows"]


def sum(a: Tensor) -> Tensor:
    """The sum of all elements of an F32 tensor, which must fit one of the adapter's bindings.

    On a software adapter this, `sum_rows`, `mean` and `argmax` take at most 2**19 elements to a result.
    """
    expect_tensors("sum", a)
    return apply("sum", View.packed(F32, [1]), 1, a)


def sum_rows(a: Tensor) -> Tensor:
    """The sum of each F32 row, as a row of one."""
    expect_tensors("sum_rows", a)
    return apply("sum_rows", View.packed(F32, (1, *a.ne[1:])), a.ndim, a)


def mean(a: Tensor) -> Tensor:
    """The mean of each F32 row, as a row of one."""
    expect_tensors("mean", a)
    return apply("mean", View.packed(F32, (1, *a.ne[1:])), a.ndim, a)


def cumsum(a: Tensor) -> Tensor:
    """The running sums of each F32 row. The CPU rounds each in turn, so a single long row is slow on a GPU."""
    expect_tensors("cumsum", a)
    return apply("cumsum", View.packed(F32, a.ne), a.ndim, a)


def argmax(a: Tensor) -> Tensor:
    """The I32 place of the largest element of each row of an F32 matrix.

    As on the CPU, the last of equals wins, and a NaN hides all that is before it unless only NaNs follow.
    """
    expect_tensors("argmax", a)
    expect(a.ne[2:] == (1, 1), f"argmax takes a matrix, not {a.view}")
    return apply("argmax", View.packed(I32, [a.ne[1]]), 1, a)


def _check_rows(node: Node, target: Target) -> None:
    a = node.source(0)
    rows.require_types(a, "f32")
    rows.require_dense(a, node.out)
    rows.require_rows_fit(target, a)
    if node.op != "cumsum":
        rows.require_short(a.ne[0], rows.SUMMED_TERMS, target)


def _plan_sum_rows(node: Node, target: Target) -> Plan:
    a = node.source(0)
    for views in fitting({"a": a, "out": node.out}, ROWS, target):
        yield rows.group_per_row(Variant("ops/sum_rows"), views, {"divisor": a.ne[0] if node.op == "mean" else 1})


def _plan_cumsum(node: Node, target: Target) -> Plan:
    length = node.out.ne[0]
    for views in fitting({"a": node.source(0), "out": node.out}, ROWS, target):
        for first in range(0, length, rows.THREAD_STEPS):
            so_far = replace(views["a"], ne=(min(first + rows.THREAD_STEPS, length), *views["a"].ne[1:]))
            yield rows.thread_per_row(Variant("ops/cumsum"), {**views, "a": so_far}, {"first": first})


def _plan_argmax(node: Node, target: Target) -> Plan:
    for views in fitting({"a": node.source(0), "out": node.out.permuted(1, 0, 2, 3)}, ROWS, target):
        yield rows.group_per_row(Variant("ops/argmax"), views, {})


def _check_sum(node: Node, target: Target) -> None:
    a = node.source(0)
    require(a.type == F32, "only f32 is summed")
    require(footprint(a) <= target.hardware.binding_size, "the tensor is larger than this adapter's bindings")
    rows.require_short(a.elements, rows.SUMMED_TERMS, target)


def _plan_sum(node: Node, target: Target) -> Plan:
    a = node.source(0)
    params = {
        "count": a.elements,
        "row_length": a.ne[0] if a.dense_rows else a.elements,
        "contiguous": int(a.contiguous),
    }
    yield Dispatch(Variant("ops/sum"), 1, 256, {"a": a, "out": node.out}, OUT, params)


Op(_check_rows, _plan_sum_rows).register("sum_rows", "mean")
Op(_check_rows, _plan_cumsum).register("cumsum")
Op(_check_rows, _plan_argmax).register("argmax")
Op(_check_sum, _plan_sum).register("sum")
