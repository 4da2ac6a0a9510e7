"""The soft maximum of each row, with attention's mask, ALiBi and sinks."""

from dataclasses import dataclass, replace

from ggml_gpu.core.dispatch import Plan, Variant
from ggml_gpu.core.errors import expect, require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.view import View
from ggml_gpu.ops import rows
from ggml_gpu.ops.base import Op, apply, expect_tensors, op_params
from ggml_gpu.ops.split import ROWS, placed
from ggml_gpu.ops.target import Target

__all__ = ["soft_max", "soft_max_ext"]

_MAX_LOOPED_LENGTH = 1 << 20  # on an adapter that limits loops


@dataclass(frozen=True)
class _SoftMax(Variant):
    vector: int
    alibi: bool


def soft_max(a: Tensor) -> Tensor:
    """The soft maximum of each F32 row. On a software adapter a row has at most 2**20 elements."""
    return soft_max_ext(a, None, 1.0, 0.0)


def soft_max_ext(
    a: Tensor, mask: Tensor | None, scale: float, max_bias: float, *, sinks: Tensor | None = None
) -> Tensor:
    """The soft maximum of `a * scale + mask * slope`. The slope is ALiBi's for the head, or 1 if `max_bias` is 0.

    Heads are axis 2. The mask is F16 or F32, may have spare rows, and repeats over the outer axes. `sinks` has a
    score for each head that takes part without a result, as after ggml_soft_max_add_sinks.
    As on the CPU, a row that is all -inf gives NaN, or zeros if it has a sink.
    """
    expect_tensors("soft_max", a, *(tensor for tensor in (mask, sinks) if tensor is not None))
    params = op_params("soft_max", "ff", scale, max_bias)
    if mask is None:
        expect(not max_bias > 0, "soft_max: ALiBi needs a mask")
    else:
        repeats = all(part and whole % part == 0 for whole, part in zip(a.ne[2:], mask.ne[2:], strict=True))
        covers = mask.ne[0] == a.ne[0] and mask.ne[1] >= a.ne[1] and repeats
        expect(covers, f"soft_max: the mask {mask.view} does not cover {a.view}")
    expect(sinks is None or sinks.ne == (a.ne[2], 1, 1, 1), f"soft_max: there must be {a.ne[2]} sinks, one to a head")
    return apply("soft_max", View.packed(a.view.type, a.ne), a.ndim, a, mask, sinks, params=params)


def _check(node: Node, target: Target) -> None:
    a = node.source(0)
    rows.require_types(a, "f32")
    rows.require_dense(*(view for view in node.sources if view))
    require(node.out.dense_rows, "the elements of a row must lie side by side")
    if mask := node.optional(1):
        rows.require_types(mask, "f16", "f32")
    if sinks := node.optional(2):
        rows.require_types(sinks, "f32")
    rows.require_short(a.ne[0], _MAX_LOOPED_LENGTH, target)
    rows.require_rows_fit(target, a)


def _plan(node: Node, target: Target) -> Plan:
    scale, max_bias = node.unpack("ff")
    whole = {"a": node.source(0), "out": node.out}
    if mask := node.optional(1):
        whole["mask"] = mask.slice(1, 0, node.out.ne[1])
    if sinks := node.optional(2):
        whole["sinks"] = replace(sinks, ne=(1, 1, sinks.ne[0], 1), nb=(4, 0, 4, 0))
    alibi = mask is not None and max_bias > 0
    for views, origin in placed(whole, ROWS, target):
        params = {"scale": scale, "max_bias": max_bias, "heads": node.out.ne[2], "first_head": origin[2]}
        yield rows.group_per_row(_SoftMax("ops/soft_max", target.profile.vector, alibi), views, params)


Op(_check, _plan).register("soft_max")
