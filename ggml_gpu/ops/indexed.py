"""Ops that read or write the rows of a table by number."""

from collections.abc import Iterator
from dataclasses import replace

from ggml_gpu.core.dispatch import Plan, Views
from ggml_gpu.core.errors import expect, require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.types import F32, I32, I64
from ggml_gpu.core.view import View
from ggml_gpu.cpu.quants import WEIGHT_TYPES
from ggml_gpu.ops.base import Op, apply, expect_tensors
from ggml_gpu.ops.copy import FLOATS, FROM_FLOAT, copy_bits, copying
from ggml_gpu.ops.split import ELEMENTS, halves, next_cut
from ggml_gpu.ops.target import Target

__all__ = ["get_rows", "set_rows"]


def get_rows(a: Tensor, b: Tensor) -> Tensor:
    """The rows of `a` that the I32 tensor `b` numbers, as F32, or as I32 if `a` is.

    `b` has a row of numbers for each matrix of `a`. A number out of range, on which the CPU aborts, gives a row of
    NaN, or of -1 for I32.
    """
    expect_tensors("get_rows", a, b)
    expect(b.view.type == I32, f"get_rows: the row numbers must be i32, not {b.type}")
    expect(b.ne[1:] == (*a.ne[2:], 1), f"get_rows: {b.view} does not have a row for each matrix of {a.view}")
    out = View.packed(I32 if a.view.type == I32 else F32, (a.ne[0], *b.ne[:3]))
    return apply("get_rows", out, b.ndim + 1, a, b)


def set_rows(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """A copy of `a` in which row `c[i]` is row i of `b`, `cast` to the type of `a`. `c` is I32 or I64.

    The rows of `c` repeat over the matrices of `b`. A number out of range, on which the CPU aborts, is skipped.
    A row that is numbered twice gets undefined values, as it does from the CPU's threads.
    """
    expect_tensors("set_rows", a, b, c)
    expect(c.view.type in (I32, I64), f"set_rows: the row numbers must be i32 or i64, not {c.type}")
    expect((a.ne[0], *a.ne[2:]) == (b.ne[0], *b.ne[2:]), f"set_rows: {b.view} does not hold rows of {a.view}")
    repeats = all(part and whole % part == 0 for whole, part in zip(b.ne[2:], c.ne[1:3], strict=True))
    expect(c.ne[0] == b.ne[1] and c.ne[3] == 1 and repeats, f"set_rows: {c.view} does not number the rows of {b.view}")
    return apply("set_rows", View.packed(a.view.type, a.ne), a.ndim, b, c, a)


def _pieces(views: Views, target: Target, first: int = 0) -> Iterator[tuple[Views, int]]:
    """Pieces that fit, each with the number of its table's first row. Any row may be in any piece of the table."""
    cut = next_cut(views, ELEMENTS, target)
    if cut is None:
        yield views, first
        return
    name, axis = cut
    by_table_row = (name, axis) == ("table", 1)
    names = ["table"] if by_table_row else ["rows", "numbers"] if axis == 1 else list(views)
    for half, start in halves({name: views[name] for name in names}, axis, views[names[0]].ne[axis]):
        yield from _pieces({**views, **half}, target, first + (start if by_table_row else 0))


def as_column(numbers: View) -> View:
    """Gives row numbers the shape of the rows that they number, as row_number.wgsl reads them."""
    return replace(numbers, ne=(1, *numbers.ne[:3]), nb=(numbers.type.size, *numbers.nb[:3]))


def _check_get(node: Node, target: Target) -> None:
    table = node.source(0)
    require(table.type.name in (*FLOATS, "f8_e4m3", "i32", *WEIGHT_TYPES), f"{table.type.name} rows cannot be read")
    require(table.dense_rows, "the elements of a row must lie side by side")


def _plan_get(node: Node, target: Target) -> Plan:
    table = node.source(0)
    for views, first in _pieces({"rows": node.out, "numbers": as_column(node.source(1)), "table": table}, target):
        bound = {"a": views["table"], "numbers": views["numbers"], "out": views["rows"]}
        yield copying("ops/get_rows", bound, views["rows"].elements, {"first": first, "rows": table.ne[1]})


def _check_set(node: Node, target: Target) -> None:
    rows = node.source(0)
    require(rows.type.name in FLOATS, f"the rows must be one of {', '.join(FLOATS)}")
    require(node.out.type.name in FROM_FLOAT, f"there is no conversion to {node.out.type.name}")
    require(all(view.dense_rows or view.ne[0] == 1 for view in (rows, node.out)), "rows must lie side by side")


def _plan_set(node: Node, target: Target) -> Plan:
    # In ggml the result is a view of the table, and this copies nothing.
    yield from copy_bits(node.optional(2) or node.out, node.out, target)
    for views, first in _pieces(
        {"rows": node.source(0), "numbers": as_column(node.source(1)), "table": node.out}, target
    ):
        bound = {"a": views["rows"], "numbers": views["numbers"], "out": views["table"]}
        yield copying("ops/set_rows", bound, views["rows"].elements, {"first": first})


Op(_check_get, _plan_get).register("get_rows")
Op(_check_set, _plan_set).register("set_rows")
