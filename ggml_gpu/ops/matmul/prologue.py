"""A prologue: ops that a quantized product works out as it quantizes its activations. See prologue.wgsl."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ggml_gpu.core.dispatch import Params, Views
from ggml_gpu.core.graph import Node
from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View
from ggml_gpu.ops.elementwise.formulas import FORMULAS, Formula
from ggml_gpu.ops.elementwise.plan import operands
from ggml_gpu.ops.target import Target


@dataclass(frozen=True)
class Prologue:
    kind: Literal["norm", "gate"]
    views: Views  # in place of the activations
    params: Params
    formula: Formula | None = None


def norm_prologue(norm: Node, gain: View, target: Target) -> Prologue | None:
    """RMS_NORM, and MUL by one row."""
    x = norm.source(0)
    if x.elements > target.tuning.max_normed or gain.ne != (x.ne[0], 1, 1, 1) or not _are_loadable((x, gain), target):
        return None
    return Prologue("norm", {"b": x, "gain": gain}, {"eps": norm.unpack("f")[0]})


def gate_prologue(node: Node, target: Target) -> Prologue | None:
    """A gated op. Rows of whole blocks are whole vectors, so no element is in the CPU's tail."""
    formula = FORMULAS.get(node.op)
    if not formula or formula.kind != "gated":
        return None
    gate, up = operands(node).values()
    if not _are_loadable((gate, up), target):
        return None
    return Prologue("gate", {"b": gate, "up": up}, formula.params(node), formula)


def _are_loadable(views: Sequence[View], target: Target) -> bool:
    """Whether they are F32 that can be bound whole, and loaded four at a time."""
    return all(
        view.type == F32
        and view.dense_rows
        and math.gcd(view.offset, *view.nb[1:]) % 16 == 0
        and view.extent <= target.hardware.binding_size
        for view in views
    )
