"""Planning mul_mat_id: `choice` has the kernels take their matrix from ids, and `groups` sorts a prompt."""

from dataclasses import replace

from ggml_gpu.core.dispatch import Plan
from ggml_gpu.core.errors import require
from ggml_gpu.core.graph import Node
from ggml_gpu.cpu.mul_mat_id import Share, cpu_shares
from ggml_gpu.ops import rows
from ggml_gpu.ops.base import Op
from ggml_gpu.ops.experts import groups
from ggml_gpu.ops.experts.choice import ChosenProduct
from ggml_gpu.ops.matmul.plan import multiply
from ggml_gpu.ops.target import Target


def _check(node: Node, target: Target) -> None:
    a, b, ids = node.source(0), node.source(1), node.source(2)
    require(a.ne[0] and a.ne[2], "there must be an expert, and its rows cannot be empty")
    require(a.dense_rows and b.dense_rows, "ggml needs each row's elements side by side; call cont first")
    require(a.nb[0] <= a.nb[1], "the experts cannot be transposed")
    rows.require_types(b, "f32")
    rows.require_types(ids, "i32")
    rows.require_rows_fit(target, b)
    for share in cpu_shares(node, target):
        if ids.elements > target.tuning.max_unsorted_rows:
            groups.check(node, share, target)


def _plan(node: Node, target: Target) -> Plan:
    sorts = node.source(2).elements > target.tuning.max_unsorted_rows
    for share in cpu_shares(node, target):
        yield from (groups.plan if sorts else _unsorted)(node, share, target)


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
