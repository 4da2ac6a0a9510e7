"""Copies between layouts."""

from dataclasses import replace

from ggml_gpu.graph import Dispatch, Node, Target, ceil_div
from ggml_gpu.ops.base import Op, Plan, apply, expect_tensors
from ggml_gpu.ops.split import ELEMENTS, fitting
from ggml_gpu.tensor import Tensor
from ggml_gpu.types import I8, I16, I32
from ggml_gpu.view import View

__all__ = ["cont"]

_THREADS = 256


def cont(a: Tensor) -> Tensor:
    """A contiguous copy."""
    expect_tensors("cont", a)
    return apply("cont", View.packed(a.view.type, a.ne), a.ndim, a)


def copy_bits(source: View, out: View, target: Target) -> Plan:
    """Copies between views of one type and shape."""
    for views in fitting({"a": source, "out": out}, ELEMENTS, target):
        a, out = views["a"], views["out"]
        if a.contiguous and out.contiguous and (a.offset | out.offset | a.packed_size) % 16 == 0:
            words = {name: View.packed(I32, [a.packed_size // 4], v.memory, v.offset) for name, v in views.items()}
            yield Dispatch("ops/copy_quads", ceil_div(a.packed_size // 16, _THREADS), _THREADS, words)
            continue
        # A block moves as the widest integers that divide it.
        unit = next(type for type in (I32, I16, I8) if a.type.size % type.size == 0)
        parts = a.type.size // unit.size
        units = {name: replace(view, type=unit, ne=view.blocks) for name, view in views.items()}
        if a.dense_rows and out.dense_rows:
            ne = (a.blocks[0] * parts, *a.ne[1:])
            yield _copy({name: replace(v, ne=ne, nb=(unit.size, *v.nb[1:])) for name, v in units.items()})
        else:
            for part in range(parts):
                yield _copy({name: replace(v, offset=v.offset + part * unit.size) for name, v in units.items()})


def _copy(views: dict[str, View]) -> Dispatch:
    return Dispatch("ops/copy", ceil_div(views["out"].elements, _THREADS), _THREADS, views)


def _plan(node: Node, target: Target) -> Plan:
    return copy_bits(node.source(0), node.out, target)


Op(lambda node, target: None, _plan).register("cont")
