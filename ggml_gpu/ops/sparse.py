"""The ops that choose the keys of sparse attention."""

import math

from ggml_gpu.core.dispatch import OUT, Dispatch, Plan, Variant
from ggml_gpu.core.errors import expect, require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.compiler import FUSED
from ggml_gpu.ops import rows
from ggml_gpu.ops.base import Op, apply, expect_shapes, expect_tensors
from ggml_gpu.ops.copy import copy_bits
from ggml_gpu.ops.generate import filled
from ggml_gpu.ops.linear import as_floats, check_as_floats
from ggml_gpu.ops.matmul import floats
from ggml_gpu.ops.matmul.product import Product
from ggml_gpu.ops.split import ROWS, fitting
from ggml_gpu.ops.target import Target
from ggml_gpu.ops.variants import Chained

__all__ = ["lightning_indexer", "top_k_mask"]

_THREADS = 128
_MASK_TYPES = {"mask": ("f32", "f16"), "top_k": ("i32",), "score": ("f32",), "blocks": ("i32",), "extra": ("i32",)}


def top_k_mask(
    mask: Tensor, top_k: Tensor, score: Tensor | None = None, blocks: Tensor | None = None, extra: Tensor | None = None
) -> Tensor:
    """For each row of picks in `top_k`, a row of `mask` that is -inf but for the cells picked and those in `extra`.

    The rows of `mask` repeat. With `blocks`, a pick stands for the cells in that row of it. With `score`, a pick
    counts only if its score is above -inf. Picks and cells out of range are skipped.
    """
    op = "top_k_mask"
    expect_tensors(op, mask, top_k, *(tensor for tensor in (score, blocks, extra) if tensor is not None))
    outer = top_k.ne[1:]
    repeats = all(part and whole % part == 0 for whole, part in zip(outer, mask.ne[1:], strict=True))
    expect(repeats, f"{op}: the rows of {mask.view} do not repeat over those of {top_k.view}")
    for name, tensor in (("score", score), ("extra", extra)):
        if tensor is not None:
            expect_shapes(op, **{name: (tensor, (tensor.ne[0], *outer))})
    if blocks is not None:
        expect_shapes(op, blocks=(blocks, (blocks.ne[0], blocks.ne[1] if score is None else score.ne[0])))
    return apply(op, View.packed(mask.view.type, (mask.ne[0], *outer)), top_k.ndim, mask, top_k, score, blocks, extra)


def lightning_indexer(q: Tensor, k: Tensor, weights: Tensor, mask: Tensor) -> Tensor:
    """Each key's score for each token: the weighted sum over the heads of max(q . k, 0), plus the F16 `mask`.

    By ne, `q` is (element, head, token, stream), `k` (element, 1, key, stream), `weights` (head, token, 1, stream),
    and `mask` (key, token, 1, stream), whose streams may repeat.
    """
    op = "lightning_indexer"
    expect_tensors(op, q, k, weights, mask)
    size, heads, tokens, streams = q.ne
    keys = k.ne[2]
    expect_shapes(
        op,
        k=(k, (size, 1, keys, streams)),
        weights=(weights, (heads, tokens, 1, streams)),
        mask=(mask, (keys, tokens, 1, mask.ne[3] if mask.ne[3] and streams % mask.ne[3] == 0 else streams)),
    )
    return apply(op, View.packed(F32, (keys, tokens, 1, streams)), 4, q, k, weights, mask)


def _mask_operands(node: Node) -> dict[str, View]:
    return {name: view for index, name in enumerate(_MASK_TYPES) if (view := node.optional(index))}


def _check_mask(node: Node, target: Target) -> None:
    for name, view in _mask_operands(node).items():
        rows.require_types(view, *_MASK_TYPES[name])
        if name == "blocks" or view.ne[1:] != node.out.ne[1:]:
            rows.require_whole(target, view)
        rows.require_rows_fit(target, view)
    rows.require_dense(node.source(0))


def _plan_mask(node: Node, target: Target) -> Plan:
    yield from filled(node.out, -math.inf, target)
    whole = _mask_operands(node)
    blocks = whole.pop("blocks", None)
    members, picks = blocks.ne[:2] if blocks else (1, whole.get("score", node.out).ne[0])
    items = whole["top_k"].ne[0] * members + (whole["extra"].ne[0] if "extra" in whole else 0)
    params = {"members": members, "picks": picks, "items": items}
    for views in fitting(whole | {"out": node.out}, ROWS, target):
        bound = {**views, "blocks": blocks} if blocks else views
        groups = views["out"].rows * ceil_div(items, _THREADS)
        yield Dispatch(Variant("ops/sparse/top_k_mask"), groups, _THREADS, bound, OUT, params)


def _check_indexer(node: Node, target: Target) -> None:
    q, k, weights, mask = (node.source(index) for index in range(4))
    for view, type in ((q, "f32"), (weights, "f32"), (mask, "f16")):
        rows.require_types(view, type)
    rows.require_dense(q, k, weights, mask)
    require(q.ne[0] and q.ne[1], "there must be a head, and it cannot be empty")
    check_as_floats(k.slice(3, 0, 1), target)
    rows.require_short(q.ne[1], rows.THREAD_STEPS, target)
    require(_token_size(node) <= target.scratch_size, "one token has too many heads and keys for this adapter")


def _token_size(node: Node) -> int:
    """The bytes of a token's queries, or of their products with the keys."""
    q = node.source(0)
    return q.ne[1] * max(q.ne[0], node.out.ne[0]) * F32.size


def _plan_indexer(node: Node, target: Target) -> Plan:
    """The dot products go through mul_mat's kernels into scratch, as many tokens at a time as fit there."""
    tokens, at_once = node.out.ne[1], target.scratch_size // _token_size(node)
    variant = Chained("ops/sparse/indexer", fuses_chains=target.profile.indexer == FUSED)
    for stream in range(node.out.ne[3]):
        q, k, weights, mask, out = (
            view.slice(3, stream % view.ne[3], stream % view.ne[3] + 1)
            for view in (*map(node.source, range(4)), node.out)
        )
        keys, converting = as_floats(k.permuted(0, 2, 1, 3), target)
        yield from converting
        for first in range(0, tokens, at_once):
            last = min(first + at_once, tokens)
            dots = View.packed(F32, (out.ne[0], q.ne[1], last - first), scratch="indexer dots")
            yield from _dots(keys, q.slice(2, first, last), dots, target)
            some = {"weights": weights, "mask": mask, "out": out}
            views = {"dots": dots} | {name: view.slice(1, first, last) for name, view in some.items()}
            groups = ceil_div(views["out"].elements, _THREADS)
            yield Dispatch(variant, groups, _THREADS, views, OUT)


def _dots(keys: View, queries: View, dots: View, target: Target) -> Plan:
    """The heads of all the tokens are the columns of one product, which fills the tiles."""
    if not queries.contiguous:
        gathered = View.packed(F32, queries.ne, scratch="indexer queries")
        yield from copy_bits(queries, gathered, target)
        queries = gathered
    b, out = (View.packed(F32, (view.ne[0], view.rows), view.memory, view.offset) for view in (queries, dots))
    yield from floats.plan(Product(keys, b, out), target.profile.dot["f32"], target)


Op(_check_mask, _plan_mask).register("top_k_mask")
Op(_check_indexer, _plan_indexer).register("lightning_indexer")
