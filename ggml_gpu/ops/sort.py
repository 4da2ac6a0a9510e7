"""Sorting rows, with the CPU's order among ties."""

from dataclasses import dataclass
from operator import index

from ggml_gpu.core.dispatch import OUT, Dispatch, Plan, Variant
from ggml_gpu.core.enums import ENUMS
from ggml_gpu.core.errors import expect, require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.types import I32, I64
from ggml_gpu.core.view import View
from ggml_gpu.ops import rows
from ggml_gpu.ops.base import Op, apply, expect_tensors, op_params
from ggml_gpu.ops.split import ROWS, fitting
from ggml_gpu.ops.target import Target

__all__ = ["argsort", "argsort_top_k", "top_k"]

_TILE = 256  # the items that a workgroup sorts by itself
# The longest rows that one thread can sort within lavapipe's limit on loops.
_MAX_LOOPED_LENGTH = {"argsort": 1024, "top_k": 2048}


@dataclass(frozen=True)
class _Finish(Variant):
    top_k: bool


def argsort(a: Tensor, order: str) -> Tensor:
    """The I32 places of each F32 row's elements, in "asc" or "desc" order.

    Equal elements come in the order that libstdc++'s std::sort leaves them in. One GPU thread finds that, so long
    rows with ties are slow. On a software adapter a row has at most 1,024 elements.
    """
    expect_tensors("argsort", a)
    expect(order in ENUMS["order"], f"argsort: the order is 'asc' or 'desc', not {order!r}")
    params = op_params("argsort", "i", ENUMS["order"].index(order))
    return apply("argsort", View.packed(I32, a.ne), a.ndim, a, params=params)


def argsort_top_k(a: Tensor, k: int) -> Tensor:
    """The first `k` of each row of `argsort(a, "desc")`."""
    order = argsort(a, "desc")
    return Tensor(a.device, order.view.slice(0, 0, _count("argsort_top_k", a, k)), a.ndim, order.work)


def top_k(a: Tensor, k: int) -> Tensor:
    """The I32 places of the `k` largest elements of each F32 row: the second largest, the largest, then the third on.

    Ties fall as in libstdc++'s std::partial_sort, which is slow if they are among the largest `k + 1` of a long row.
    On a software adapter a row has at most 2,048 elements.
    """
    expect_tensors("top_k", a)
    return apply("top_k", View.packed(I32, (_count("top_k", a, k), *a.ne[1:])), a.ndim, a)


def _count(op: str, a: Tensor, k: int) -> int:
    op_params(op, "i", k)
    expect(0 <= k <= a.ne[0], f"{op}: rows of {a.ne[0]} have no {k} largest")
    return index(k)


def _check(node: Node, target: Target) -> None:
    a = node.source(0)
    rows.require_types(a, "f32")
    rows.require_dense(a)
    evenly = all(a.ne[axis] == 1 or a.nb[axis] == a.nb[1] * a.ne[1] * a.ne[2] ** (axis - 2) for axis in (2, 3))
    require(evenly, "the CPU reads the wrong rows unless they are evenly spaced")
    require(node.op == "top_k" or node.unpack("i")[0] in (0, 1), "there is no such order")
    rows.require_short(a.ne[0], _MAX_LOOPED_LENGTH[node.op], target)
    rows.require_rows_fit(target, View.packed(I64, a.ne))


def _plan(node: Node, target: Target) -> Plan:
    length = node.source(0).ne[0]
    params = {"descending": 1 if node.op == "top_k" else node.unpack("i")[0]}
    whole = {"a": node.source(0), "out": node.out, "items": View.packed(I64, node.source(0).ne)}
    for piece in fitting(whole, ROWS, target):
        a = piece["a"]
        views = {"a": a, "out": piece["out"]}
        if length > _TILE:
            done, spare = (View.packed(I64, a.ne, scratch=f"sorted items {side}") for side in "ab")
            groups = a.rows * ceil_div(length, _TILE)
            yield Dispatch(Variant("ops/sort/tiles"), groups, _TILE, {"a": a, "sorted": done}, ("sorted",), params)
            for width in (_TILE << step for step in range(((length - 1) // _TILE).bit_length())):
                sizes, halves = (
                    {"count": a.elements, "length": length, "width": width},
                    {"tiles": done, "sorted": spare},
                )
                yield Dispatch(
                    Variant("ops/sort/merge"), ceil_div(a.elements, _TILE), _TILE, halves, ("sorted",), sizes
                )
                done, spare = spare, done
            views["sorted"] = done
        threads = 64 if length <= 64 else _TILE
        writes = ("out", "sorted") if "sorted" in views else OUT  # a row with ties is sorted again in that place
        yield Dispatch(_Finish("ops/sort/finish", node.op == "top_k"), a.rows, threads, views, writes, params)


Op(_check, _plan).register("argsort", "top_k")
