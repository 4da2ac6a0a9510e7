"""A quantized product with what comes before and after it. Each part changes the product's own dispatches.

before  RMS_NORM and MUL, or a gated op, are worked out as the activations are quantized
within  sibling products of one type are one tall matrix
after   a residual or a bias is added as each output is stored
"""

from collections.abc import Hashable
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from ggml_gpu.core.graph import Dispatch, Graph, Node, Target, ceil_div
from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View
from ggml_gpu.ops.base import plan
from ggml_gpu.ops.elementwise.formulas import FORMULAS
from ggml_gpu.ops.elementwise.plan import operands
from ggml_gpu.ops.matmul.blocks import STREAMED, STREAMED_ROWS
from ggml_gpu.plan import siblings
from ggml_gpu.plan.base import Fused, clear_of, feeds_next, ops_at
from ggml_gpu.plan.repeats import without_repeats

_MAX_NORMED = 1 << 17  # elements; each workgroup of a row sums all of that row


class _Feed(NamedTuple):
    nodes: int
    views: dict[str, View]
    params: dict[str, int | float]
    constants: dict[str, Hashable]


def quantized_product(graph: Graph, index: int, target: Target) -> Fused | None:
    feed = _norm_feed(graph, index, target) or _gate_feed(graph, index, target)
    at = index + (feed.nodes if feed else 0)
    node = graph.nodes[at]
    if node.op not in ("mul_mat", siblings.OP) or (node.op == "mul_mat" and node.source(0).type.block == 1):
        return None
    dispatches = list(without_repeats(one for member in siblings.members(node) for one in plan(member, target)))
    if feed:
        quantizers = [one for one in dispatches if one.prepares == "columns"]
        if [one.views["b"] for one in quantizers] != [graph.nodes[at - 1].out] or quantizers[0] is not dispatches[0]:
            return None
        dispatches[0] = _fed(dispatches[0], feed)
    if node.op == siblings.OP:
        dispatches = [one for _, run in groupby(dispatches, _kind) for one in _stacked(list(run), target)]
    elif len(dispatches) == 2 and (adding := _adding(graph, at, dispatches[1])):
        dispatches[1] = adding
        at += 1
    return Fused(at + 1 - index, iter(dispatches), (at,))


def _is_operand(graph: Graph, index: int) -> bool:
    """Whether this node's result is only the activations of the next."""
    place = feeds_next(graph, index)
    return place is not None and (graph.nodes[index + 1].op, place) in (("mul_mat", 1), (siblings.OP, 0))


def _are_rows(*views: View) -> bool:
    """Whether they are F32 that can be loaded four at a time."""
    aligned = all(at % 16 == 0 for view in views for at in (view.offset, *view.nb[1:]))
    return aligned and all(view.type == F32 and view.dense_rows for view in views)


def _norm_feed(graph: Graph, index: int, target: Target) -> _Feed | None:
    if ops_at(graph, index, 2) != ["rms_norm", "mul"] or feeds_next(graph, index) != 0:
        return None
    norm, x, gain = graph.nodes[index], graph.nodes[index].source(0), graph.nodes[index + 1].source(1)
    small = x.elements <= _MAX_NORMED and x.extent <= target.hardware.binding_size
    if not (small and _is_operand(graph, index + 1) and _are_rows(x, gain) and gain.ne == (x.ne[0], 1, 1, 1)):
        return None
    return _Feed(2, {"b": x, "gain": gain}, {"eps": norm.unpack("f")[0]}, {"prologue": "norm"})


def _gate_feed(graph: Graph, index: int, target: Target) -> _Feed | None:
    node = graph.nodes[index]
    formula = FORMULAS.get(node.op)
    if not formula or formula.kind != "gated" or not _is_operand(graph, index):
        return None
    views = operands(node)
    if not _are_rows(*views.values()) or max(view.extent for view in views.values()) > target.hardware.binding_size:
        return None
    # Rows of whole blocks are whole vectors, so no element is in the CPU's tail.
    constants = {"prologue": "gate", "formula": formula, **formula.constants(node, target)}
    return _Feed(1, {"b": views["a"], "up": views["b"]}, dict(formula.params(node)), constants)


def _fed(quantizer: Dispatch, feed: _Feed) -> Dispatch:
    return replace(
        quantizer,
        views={**quantizer.views, **feed.views},
        params={**quantizer.params, **feed.params},
        constants={**quantizer.constants, **feed.constants},
    )


def _kind(dispatch: Dispatch) -> object:
    """Equal for neighbours that differ only in their rows."""
    if dispatch.shader not in STREAMED:
        return object()
    a, out = dispatch.views["a"], dispatch.views["out"]
    return dispatch.shader, dispatch.constants, a.type, a.memory, a.nb[1], out.ne[1]


def _stacked(parts: list[Dispatch], target: Target) -> list[Dispatch]:
    if len(parts) == 1:
        return parts
    weights, outs = ([part.views[name] for part in parts] for name in ("a", "out"))
    lowest = min(a.offset for a in weights)
    last_row = max(a.offset + (a.ne[1] - 1) * a.nb[1] for a in weights)
    # Its two rows are the lowest and the highest, so that the binding covers them all.
    a = replace(
        weights[0], ne=(weights[0].ne[0], 2, 1, 1), nb=(weights[0].nb[0], last_row - lowest, 0, 0), offset=lowest
    )
    out = View.packed(F32, (sum(one.ne[0] for one in outs), outs[0].ne[1]), outs[0].memory, outs[0].offset)
    adjoin = all(one.contiguous for one in outs) and outs[-1].offset + outs[-1].extent == out.offset + out.extent
    if a.extent > target.hardware.binding_size or not adjoin:
        return parts
    params, first = {**parts[0].params, "row_size": weights[0].nb[1]}, 0
    for number, one in enumerate(weights):
        params |= {f"first{number}": first, f"rows{number}": one.ne[1], f"offset{number}": one.offset - lowest}
        first += one.ne[1]
    groups = ceil_div(out.ne[0], STREAMED_ROWS) * out.ne[1]
    views, constants = {**parts[0].views, "a": a, "out": out}, {**parts[0].constants, "stacked": len(parts)}
    return [replace(parts[0], groups=groups, views=views, params=params, constants=constants)]


def _adding(graph: Graph, index: int, product: Dispatch) -> Dispatch | None:
    place = feeds_next(graph, index)
    if place is None or graph.nodes[index + 1].op != "add" or product.shader not in STREAMED:
        return None
    add: Node = graph.nodes[index + 1]
    addend, out = add.source(1 - place), add.out
    if not (
        addend.type == out.type == F32 and out.ne == product.views["out"].ne and out.contiguous and addend.contiguous
    ):
        return None
    if addend.ne != out.ne:
        if addend.ne != (out.ne[0], 1, 1, 1):
            return None
        addend = replace(addend, nb=(F32.size, 0, 0, 0))
    if not clear_of(out, [product.views["a"], None if addend == out else addend]):
        return None
    return replace(product, views={**product.views, "addend": addend, "out": out})
