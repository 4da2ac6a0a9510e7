"""The convolution and the scan of Mamba's state-space layers."""

from ggml_gpu.core.dispatch import OUT, Dispatch, Plan, Variant
from ggml_gpu.core.errors import expect, require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.compiler import FUSED, rounded_terms
from ggml_gpu.ops import rows
from ggml_gpu.ops.base import Op, apply, expect_shapes, expect_tensors, op_params
from ggml_gpu.ops.recurrent.scan import Scan, scanning
from ggml_gpu.ops.split import fitting
from ggml_gpu.ops.target import Target

__all__ = ["ssm_conv", "ssm_scan"]

_THREADS = 128
_TOKENS_PER_THREAD = 8


def ssm_conv(sx: Tensor, c: Tensor) -> Tensor:
    """Slides each row of `c` along that row of each matrix of `sx`. The result's ne is (channel, token, sequence)."""
    expect_tensors("ssm_conv", sx, c)
    expect_shapes("ssm_conv", sx=(sx, sx.ne[:3]), c=(c, (c.ne[0], sx.ne[1])))
    tokens = sx.ne[0] - c.ne[0] + 1
    expect(tokens >= 0, f"ssm_conv: the rows of {sx.view} are too short for {c.view}")
    return apply("ssm_conv", View.packed(F32, (sx.ne[1], tokens, sx.ne[2])), max(sx.ndim, 2), sx, c)


def ssm_scan(s: Tensor, x: Tensor, dt: Tensor, A: Tensor, B: Tensor, C: Tensor, ids: Tensor, K: int = 1) -> Tensor:
    """Mamba's selective scan: a vector of the outputs, shaped as `x`, then the states after the last `K` tokens.

    By ne, `s` is (element, dim, head, state), `x` (dim, head, token, sequence), `dt` (head, token, sequence),
    and `B` and `C` (element, group, token, sequence). `A` is (1, head), or for Mamba-1 (element, head) with `K` = 1.
    Sequence i starts from the state `ids[i]`, or from the last if there is no such state.
    The newest state comes first, and any that is older than the first token is undefined.
    Each operand, and the result, must fit one of the adapter's bindings.
    """
    expect_tensors("ssm_scan", s, x, dt, A, B, C, ids)
    params = op_params("ssm_scan", "i", K)
    length, groups = s.ne[0], B.ne[1]
    dim, heads, tokens, sequences = x.ne
    expect_shapes(
        "ssm_scan",
        s=(s, (length, dim, heads, max(s.ne[3], 1))),
        dt=(dt, (heads, tokens, sequences)),
        A=(A, (1 if A.ne[0] == 1 else length, heads)),
        B=(B, (length, groups, tokens, sequences)),
        C=(C, B.ne),
        ids=(ids, (sequences,)),
    )
    expect(groups and heads % groups == 0, f"ssm_scan: {heads} heads do not make {groups} groups")
    expect(K == 1 or (K > 1 and A.ne[0] == 1), f"ssm_scan: this form cannot keep {K} states")
    out = View.packed(F32, [x.view.elements + int(K) * length * dim * heads * sequences])
    return apply("ssm_scan", out, 1, s, x, dt, A, B, C, ids, params=params)


def _check_conv(node: Node, target: Target) -> None:
    windows, kernels = node.source(0), node.source(1)
    for view in (windows, kernels):
        rows.require_types(view, "f32")
        require(view.slice(2, 0, 1).contiguous, "each matrix must be contiguous")
    rows.require_short(kernels.ne[0], rows.THREAD_STEPS // _TOKENS_PER_THREAD, target)
    rows.require_rows_fit(target, windows)
    rows.require_whole(target, node.out.slice(2, 0, 1))


def _plan_conv(node: Node, target: Target) -> Plan:
    whole = {"windows": node.source(0), "kernels": node.source(1), "out": node.out.permuted(1, 0, 2, 3)}
    params = {"each": _TOKENS_PER_THREAD, "rounded": rounded_terms(node.source(1).ne[0], target.profile.f32tail)}
    for views in fitting(whole, (1, 2), target):
        out = views["out"]
        groups = ceil_div(out.rows * ceil_div(out.ne[0], _TOKENS_PER_THREAD), _THREADS)
        yield Dispatch(Variant("ops/recurrent/conv"), groups, _THREADS, views, OUT, params)


def _scan(node: Node, target: Target) -> Scan:
    views = {name: node.source(i) for i, name in enumerate(("state", "x", "dt", "a", "b", "c", "ids"))}
    dim, heads, tokens, sequences = views["x"].ne
    length, groups = views["b"].ne[:2]
    require(groups and heads % groups == 0, "the heads must make whole groups")
    require(views["a"].contiguous and views["dt"].contiguous, "A and dt must be contiguous")
    require(all(views[name].slice(2, 0, 1).slice(3, 0, 1).contiguous for name in "xbc"), "a token must be contiguous")
    by_element = views["a"].ne[0] != 1
    tree = () if by_element else target.profile.dot["f32"].tree
    (kept,) = node.unpack("i")
    return Scan(views, length, dim * heads // groups, groups, tokens, sequences, 2, tree, FUSED, kept, by_element)


Op(_check_conv, _plan_conv).register("ssm_conv")
scanning(_scan).register("ssm_scan")
