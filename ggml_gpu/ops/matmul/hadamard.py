"""The fast Walsh-Hadamard transform, which the CPU takes for a product whose hint says that it may."""

from dataclasses import dataclass

import numpy as np

from ggml_gpu.core.dispatch import OUT, Dispatch, Plan, Variant
from ggml_gpu.core.errors import require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.types import F16, F32
from ggml_gpu.ops.split import ROWS, fitting
from ggml_gpu.ops.target import Target

_THREADS = 256
_LEVELS = 10  # of butterflies in one dispatch


@dataclass(frozen=True)
class _Hadamard(Variant):
    size: int


def check(node: Node, target: Target) -> None:
    b = node.source(1)
    length = b.ne[0]
    require(length.bit_count() == 1, "a Hadamard matrix must have a power of two of columns")
    require(node.out.ne[0] == length, "a Hadamard matrix must be square")
    require(b.type in (F32, F16) and b.dense_rows, "the Hadamard transform takes dense rows of f32 or f16")
    require(length * 4 <= target.hardware.binding_size, "a row is too long for this adapter")


def plan(node: Node, target: Target) -> Plan:
    length = node.out.ne[0]
    levels = length.bit_length() - 1
    scale = float(1 / np.sqrt(np.float32(length)))
    for views in fitting({"b": node.source(1), "out": node.out}, ROWS, target):
        groups = ceil_div(views["out"].elements, 1 << _LEVELS)
        for done in range(0, max(levels, 1), _LEVELS):
            params = {"done": done, "levels": min(levels - done, _LEVELS), "scale": scale}
            yield Dispatch(_Hadamard("ops/matmul/hadamard", 1 << _LEVELS), groups, _THREADS, views, OUT, params)
