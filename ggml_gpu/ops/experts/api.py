"""mul_mat_id, on the kernels of mul_mat: `choice` has them take their matrix from ids, and `groups` sorts a prompt."""

from dataclasses import replace

from ggml_gpu.core.graph import Node, Target
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.mul_mat import MIN_TILED_COLUMNS, repacks
from ggml_gpu.cpu.orders import BlockOrder
from ggml_gpu.cpu.quants import WEIGHT_TYPES
from ggml_gpu.ops import rows
from ggml_gpu.ops.base import Op, Plan, apply, expect, expect_shapes, expect_tensors, require
from ggml_gpu.ops.experts import groups
from ggml_gpu.ops.experts.choice import ChosenProduct, Share, multiply

__all__ = ["mul_mat_id"]

_MAX_UNSORTED_ROWS = 64  # sorting costs three more dispatches


def mul_mat_id(experts: Tensor, b: Tensor, ids: Tensor) -> Tensor:
    """Multiplies each row of the F32 tensor `b` by the matrix of `experts` that the I32 matrix `ids` names for it.

    By ne, `ids` is (used, token), and `b` is (element, used, token) or has fewer rows for a token, which repeat.
    An id of -1 gives zeros. So does any other that is out of range, with which the CPU reads past its weights.
    As on the CPU, the last bits for a K- or IQ-type expert depend on whether it gets 8 rows or more.
    """
    expect_tensors("mul_mat_id", experts, b, ids)
    used, tokens = ids.ne[:2]
    expect_shapes(
        "mul_mat_id",
        experts=(experts, experts.ne[:3]),
        ids=(ids, (used, tokens)),
        b=(b, (experts.ne[0], b.ne[1], tokens)),
    )
    expect(b.ne[1] and used % b.ne[1] == 0, f"mul_mat_id: {b.ne[1]} rows for a token cannot serve {used} experts")
    return apply("mul_mat_id", View.packed(F32, (experts.ne[1], used, tokens)), 3, experts, b, ids)


def _shares(node: Node, target: Target) -> list[Share]:
    """ggml_compute_forward_mul_mat_id's choice, which never falls on tinyBLAS or on repack's gemm."""
    a, all_rows = node.source(0), node.source(2).elements
    if a.type.name in target.profile.dot:
        return [Share(target.profile.dot[a.type.name])]
    require(a.type.name in WEIGHT_TYPES, f"ggml has no product for {a.type.name} weights")
    kind = WEIGHT_TYPES[a.type.name]
    if a.weight and a.weight.ne[2] > 1 and a.weight.ne[3] == 1 and repacks(a.weight, target):
        aligned = all(at % a.weight.nb[2] == 0 for at in (a.offset - a.weight.offset, a.nb[2]))
        whole = aligned and (a.ne[:2], a.nb[1]) == (a.weight.ne[:2], a.weight.nb[1])
        require(
            whole, "the CPU repacks this weight, so a view of it must be whole experts; or use Device(repack=False)"
        )
        return [Share(BlockOrder("repack", kind.step))]
    vec_dot = BlockOrder("vec_dot", kind.step)
    if kind.tiled and target.profile.tiled and all_rows >= MIN_TILED_COLUMNS:
        return [Share(vec_dot, most=MIN_TILED_COLUMNS - 1), Share(BlockOrder("tiled", kind.step), MIN_TILED_COLUMNS)]
    return [Share(vec_dot)]


def _check(node: Node, target: Target) -> None:
    a, b, ids = node.source(0), node.source(1), node.source(2)
    require(a.ne[0] and a.ne[2], "there must be an expert, and its rows cannot be empty")
    require(a.dense_rows and b.dense_rows, "ggml needs each row's elements side by side; call cont first")
    require(a.nb[0] <= a.nb[1], "the experts cannot be transposed")
    rows.require_types(b, "f32")
    rows.require_types(ids, "i32")
    rows.require_rows_fit(target, b)
    for share in _shares(node, target):
        if ids.elements > _MAX_UNSORTED_ROWS:
            groups.check(node, share, target)


def _plan(node: Node, target: Target) -> Plan:
    for share in _shares(node, target):
        yield from (groups.plan if node.source(2).elements > _MAX_UNSORTED_ROWS else _unsorted)(node, share, target)


def _unsorted(node: Node, share: Share, target: Target) -> Plan:
    """Each row is a batch of one column."""
    a, b, ids = node.source(0), node.source(1), node.source(2)
    if b.ne[1] == 1:
        b = replace(b, ne=(b.ne[0], ids.ne[0], *b.ne[2:]), nb=(b.nb[0], 0, *b.nb[2:]))
    for first in range(0, ids.ne[0], b.ne[1]):
        product = ChosenProduct(
            a,
            b.permuted(0, 3, 1, 2),
            node.out.slice(1, first, first + b.ne[1]).permuted(0, 3, 1, 2),
            ids=ids.slice(0, first, first + b.ne[1]).permuted(2, 3, 0, 1),
            no_expert=a.ne[2],
            counted=(ids, share) if share.is_partial else None,
        )
        yield from multiply(product, share.order, target)


Op(_check, _plan).register("mul_mat_id")
