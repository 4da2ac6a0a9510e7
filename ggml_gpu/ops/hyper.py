"""DeepSeek V4's hyper-connections, which keep several streams of each token's residual."""

from dataclasses import dataclass, replace

from ggml_gpu.core.dispatch import OUT, Dispatch, Params, Plan, Views
from ggml_gpu.core.errors import expect
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.compiler import FUSED
from ggml_gpu.ops import rows
from ggml_gpu.ops.base import Op, apply, expect_shapes, expect_tensors, op_params
from ggml_gpu.ops.split import fitting
from ggml_gpu.ops.target import Target
from ggml_gpu.ops.variants import Chained

__all__ = ["dsv4_hc_comb", "dsv4_hc_post", "dsv4_hc_pre", "dsv4_hc_pre_gated"]

_THREADS = 128
_MIXES = 24  # for four streams: four for pre, four for post and sixteen for comb


@dataclass(frozen=True)
class _Streams(Chained):
    gated: bool = False


def dsv4_hc_pre(x: Tensor, weights: Tensor) -> Tensor:
    """The weighted sum of each token's streams. By ne, `x` is (element, stream, token), `weights` (stream, token)."""
    return _summed(x, weights, 1.0, gated=False)


def dsv4_hc_pre_gated(x: Tensor, gate: Tensor, scale: float) -> Tensor:
    """As `dsv4_hc_pre`, times `scale`. The weights are the sigmoid of `gate`, which has the shape of `x`."""
    return _summed(x, gate, scale, gated=True)


def _summed(x: Tensor, weights: Tensor, scale: float, gated: bool) -> Tensor:
    op = "dsv4_hc_pre"
    expect_tensors(op, x, weights)
    expect_shapes(op, x=(x, x.ne[:3]), weights=(weights, x.ne if gated else x.ne[1:]))
    return apply(op, View.packed(F32, (x.ne[0], x.ne[2])), 2, x, weights, params=op_params(op, "fi", scale, gated))


def dsv4_hc_post(x: Tensor, residual: Tensor, post: Tensor, comb: Tensor | None = None) -> Tensor:
    """New streams: `x` times each stream's `post`, plus the streams of `residual`, mixed by `comb` if it is given.

    By ne, `x` is (element, token), `residual` (element, stream, token), `post` (stream, token),
    and `comb` (new stream, old stream, token).
    """
    op = "dsv4_hc_post"
    expect_tensors(op, x, residual, post, *([] if comb is None else [comb]))
    size, streams, tokens = ne = residual.ne[:3]
    expect_shapes(op, residual=(residual, ne), x=(x, (size, tokens)), post=(post, (streams, tokens)))
    if comb is not None:
        expect_shapes(op, comb=(comb, (streams, streams, tokens)))
    return apply(op, View.packed(F32, ne), 3, x, residual, post, comb)


def dsv4_hc_comb(mixes: Tensor, scale: Tensor, base: Tensor, eps: float, n_iter: int) -> Tensor:
    """For each row of 24 `mixes`, a 4 x 4 matrix of its last 16, whose rows and columns sum to about 1."""
    op = "dsv4_hc_comb"
    expect_tensors(op, mixes, scale, base)
    params = op_params(op, "fi", eps, n_iter)
    tokens = mixes.ne[1]
    expect_shapes(op, mixes=(mixes, (_MIXES, tokens)), scale=(scale, [max(scale.ne[0], 3)]), base=(base, [_MIXES]))
    expect(n_iter > 0, f"{op}: it cannot iterate {n_iter} times")
    return apply(op, View.packed(F32, (4, 4, tokens)), 3, mixes, scale, base, params=params)


def _with_axis(view: View, axis: int) -> View:
    """Adds an axis that has the same elements at every index. It brings the tokens to axis 2."""
    return replace(view, ne=(*view.ne[:axis], 1, *view.ne[axis:3]), nb=(*view.nb[:axis], 0, *view.nb[axis:3]))


def _check(node: Node, target: Target) -> None:
    for view in (node.out, *filter(None, node.sources)):
        rows.require_types(view, "f32")
    streams = node.source(1 if node.op == "dsv4_hc_post" else 0).ne[1]
    steps = 2 * node.unpack("fi")[1] if node.op == "dsv4_hc_comb" else streams
    rows.require_short(steps, rows.THREAD_STEPS, target)


def _by_element(shader: str, whole: Views, target: Target, params: Params, gated: bool = False) -> Plan:
    variant = _Streams(f"ops/hyper/{shader}", fuses_chains=target.profile.chains == FUSED, gated=gated)
    for views in fitting(whole, (2,), target):
        yield Dispatch(variant, ceil_div(views["out"].elements, _THREADS), _THREADS, views, OUT, params)


def _plan_pre(node: Node, target: Target) -> Plan:
    scale, gated = node.unpack("fi")
    weights = node.source(1) if gated else _with_axis(node.source(1), 0)
    views = {"x": node.source(0), "weights": weights, "out": _with_axis(node.out, 1)}
    return _by_element("pre", views, target, {"scale": scale}, gated=bool(gated))


def _plan_post(node: Node, target: Target) -> Plan:
    views = {"x": _with_axis(node.source(0), 1), "residual": node.source(1), "post": _with_axis(node.source(2), 0)}
    if comb := node.optional(3):
        views["comb"] = comb
    return _by_element("post", views | {"out": node.out}, target, {})


def _plan_comb(node: Node, target: Target) -> Plan:
    eps, iterations = node.unpack("fi")
    views = {"mixes": _with_axis(node.source(0), 1), "scale": node.source(1), "base": node.source(2), "out": node.out}
    return _by_element("comb", views, target, {"eps": eps, "iterations": iterations})


Op(_check, _plan_pre).register("dsv4_hc_pre")
Op(_check, _plan_post).register("dsv4_hc_post")
Op(_check, _plan_comb).register("dsv4_hc_comb")
