"""Normalizing rows, and groups of channels."""

from collections.abc import Iterator
from dataclasses import dataclass

from ggml_gpu.core.dispatch import OUT, Dispatch, Plan, Variant, Views
from ggml_gpu.core.errors import expect, require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.view import View
from ggml_gpu.cpu.compiler import FUSED
from ggml_gpu.ops import rows
from ggml_gpu.ops.base import Op, apply, expect_tensors, op_params
from ggml_gpu.ops.split import ROWS, fitting, footprint
from ggml_gpu.ops.target import Target
from ggml_gpu.ops.variants import Chained

__all__ = ["group_norm", "l2_norm", "norm", "rms_norm"]


@dataclass(frozen=True)
class _Norm(Variant):
    vector: int


def rms_norm(a: Tensor, eps: float) -> Tensor:
    """Divides each F32 or BF16 row by the square root of its mean square plus `eps`.

    On a software adapter, the rows of this and the other norms have at most 2**19 elements.
    """
    return _normed("rms_norm", a, eps)


def norm(a: Tensor, eps: float) -> Tensor:
    """Takes each F32 row's mean away, and divides by the square root of its variance plus `eps`.

    The CPU sums a row whose elements do not lie side by side in another way, so `cont` can change the last bits.
    On a software adapter such a row has at most 20,000 elements.
    """
    return _normed("norm", a, eps)


def l2_norm(a: Tensor, eps: float) -> Tensor:
    """Divides each F32 row by its length, or by `eps` if that is larger."""
    return _normed("l2_norm", a, eps)


def group_norm(a: Tensor, n_groups: int, eps: float) -> Tensor:
    """As `norm`, over groups of `ceil(ne[2] / n_groups)` channels. A group must fit one of the adapter's bindings."""
    expect_tensors("group_norm", a)
    params = op_params("group_norm", "if", n_groups, eps)
    expect(n_groups > 0, f"group_norm: there must be a group, not {n_groups}")
    return apply("group_norm", View.packed(a.view.type, a.ne), a.ndim, a, params=params)


def _normed(op: str, a: Tensor, eps: float) -> Tensor:
    expect_tensors(op, a)
    params = op_params(op, "f", eps)
    expect(eps >= 0, f"{op}: eps cannot be {eps}")
    return apply(op, View.packed(a.view.type, a.ne), a.ndim, a, params=params)


def _strided_norm(node: Node) -> bool:
    return node.op == "norm" and not (node.source(0).dense_rows and node.out.dense_rows)


def _check(node: Node, target: Target) -> None:
    a = node.source(0)
    require(node.unpack("f")[0] >= 0, "eps cannot be negative")
    if node.op == "rms_norm":
        rows.require_types(a, "f32", "bf16")
        require(a.dense_rows and node.out.dense_rows, "the elements of a row must lie side by side")
    else:
        rows.require_types(a, "f32")
    rows.require_short(a.ne[0], rows.THREAD_STEPS // 3 if _strided_norm(node) else rows.SUMMED_TERMS, target)
    rows.require_rows_fit(target, a, node.out)


def _plan(node: Node, target: Target) -> Plan:
    params = {"eps": node.unpack("f")[0]}
    for views in fitting({"a": node.source(0), "out": node.out}, ROWS, target):
        if _strided_norm(node):
            yield rows.thread_per_row(
                Chained("ops/norm_strided", fuses_chains=target.profile.chains == FUSED), views, params
            )
        elif node.op == "norm":
            yield rows.group_per_row(_Norm("ops/norm", target.profile.vector), views, params)
        else:
            yield rows.group_per_row(Variant(f"ops/{node.op}"), views, params)


def _channels(node: Node) -> int:
    return max(ceil_div(node.out.ne[2], node.unpack("i")[0]), 1)


def _check_groups(node: Node, target: Target) -> None:
    a = node.source(0)
    rows.require_types(a, "f32")
    rows.require_dense(a, node.out)
    require(node.unpack("i")[0] > 0, "there must be a group")
    group = a.slice(2, 0, _channels(node)).slice(3, 0, 1)
    require(footprint(group) <= target.hardware.binding_size, "a group is larger than this adapter's bindings")
    rows.require_short(group.elements, rows.SUMMED_TERMS, target)


def _whole_groups(views: Views, channels: int, target: Target) -> Iterator[Views]:
    ne = views["out"].ne
    if max(map(footprint, views.values())) <= target.hardware.binding_size or (ne[2] <= channels and ne[3] == 1):
        yield views
        return
    axis, middle = (3, ne[3] // 2) if ne[3] > 1 else (2, ceil_div(ne[2], channels) // 2 * channels)
    for start, stop in ((0, middle), (middle, ne[axis])):
        yield from _whole_groups({name: v.slice(axis, start, stop) for name, v in views.items()}, channels, target)


def _plan_groups(node: Node, target: Target) -> Plan:
    channels = _channels(node)
    for views in _whole_groups({"a": node.source(0), "out": node.out}, channels, target):
        ne = views["out"].ne
        contiguous = all(view.contiguous for view in views.values())
        params = {"eps": node.unpack("if")[1], "channels": channels, "contiguous": int(contiguous)}
        threads = rows.group_size(ne[0] * ne[1] * channels)
        yield Dispatch(Variant("ops/group_norm"), ceil_div(ne[2], channels) * ne[3], threads, views, OUT, params)


Op(_check, _plan).register("rms_norm", "norm", "l2_norm")
Op(_check_groups, _plan_groups).register("group_norm")
