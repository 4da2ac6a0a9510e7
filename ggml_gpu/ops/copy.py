"""Copies between layouts and types."""

from dataclasses import dataclass, replace
from operator import index

from ggml_gpu.core.dispatch import OUT, Dispatch, Plan, Variant, Views
from ggml_gpu.core.errors import expect, require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.types import F32, I8, I16, I32, Type, type_named
from ggml_gpu.core.view import View
from ggml_gpu.cpu.quants import WEIGHT_TYPES, WeightType
from ggml_gpu.ops.base import Op, apply, expect_tensors
from ggml_gpu.ops.grids import grid_views
from ggml_gpu.ops.split import ELEMENTS, fitting
from ggml_gpu.ops.target import Target

__all__ = ["cast", "cont", "cont_1d", "cont_2d", "cont_3d", "cont_4d", "cpy", "dup"]

FLOATS = ("f32", "f16", "bf16")
# The types that floats can be written as. shaders/ops/from_float has a file for each quantized one.
FROM_FLOAT = (
    *(*FLOATS, "f8_e4m3", "q8_0", "q4_0", "q4_1", "q5_0", "q5_1", "q1_0", "q2_0", "tq1_0", "tq2_0", "mxfp4", "nvfp4"),
    *("q2_k", "q3_k", "q4_k", "q5_k", "q6_k", "iq4_nl", "iq4_xs"),
)

_THREADS = 256


@dataclass(frozen=True)
class _Copy(Variant):
    unit: int
    kind: WeightType | None  # of a quantized source
    out_kind: WeightType | None


def cont(a: Tensor) -> Tensor:
    """A contiguous copy."""
    expect_tensors("cont", a)
    return apply("cont", View.packed(a.view.type, a.ne), a.ndim, a)


def cont_1d(a: Tensor, ne0: int) -> Tensor:
    """A contiguous copy in a new shape, here and in `cont_2d` to `cont_4d`."""
    return _reshaped(a, ne0)


def cont_2d(a: Tensor, ne0: int, ne1: int) -> Tensor:
    return _reshaped(a, ne0, ne1)


def cont_3d(a: Tensor, ne0: int, ne1: int, ne2: int) -> Tensor:
    return _reshaped(a, ne0, ne1, ne2)


def cont_4d(a: Tensor, ne0: int, ne1: int, ne2: int, ne3: int) -> Tensor:
    return _reshaped(a, ne0, ne1, ne2, ne3)


def dup(a: Tensor) -> Tensor:
    """The same as `cont`."""
    expect_tensors("dup", a)
    return apply("dup", View.packed(a.view.type, a.ne), a.ndim, a)


def cast(a: Tensor, type: str) -> Tensor:
    """Converts to another type.

    F32, F16 and BF16 convert to each other, to and from F8_E4M3, and to each quantized type but the IQ1 to IQ3.
    I32 converts to and from F32, and any weight type to F32. Floats round to nearest even, and F8_E4M3 saturates.
    To I32 they are cut toward zero, and what does not fit becomes -2**31, as on x86.
    An IQ4_NL block of zeros gets a scale of 0 and codes of 0, where the CPU's codes are whatever was on its stack.
    """
    expect_tensors("cast", a)
    expect(isinstance(type, str), f"cast takes the name of a type, not {type!r}")
    return _copied("cpy", a, type_named(type), a.ne, a.ndim)


def cpy(a: Tensor, b: Tensor) -> Tensor:
    """The elements of `a`, in the shape of `b` and `cast` to its type. Unlike in ggml, `b` does not change."""
    expect_tensors("cpy", a, b)
    return _copied("cpy", a, b.view.type, b.ne, b.ndim)


def _reshaped(a: Tensor, *ne: int) -> Tensor:
    expect_tensors("cont", a)
    return _copied("cont", a, a.view.type, tuple(map(index, ne)), len(ne))


def _copied(op: str, a: Tensor, type: Type, ne: tuple[int, ...], dimensions: int) -> Tensor:
    out = View.packed(type, ne)
    expect(min(ne) >= 0 and out.elements == a.view.elements, f"{op}: {a.view} does not have the elements of {out}")
    expect(ne[0] % type.block == 0, f"{op}: rows of {type.name} must be whole blocks of {type.block}")
    return apply(op, out, dimensions, a)


def _check(node: Node, target: Target) -> None:
    a, out = node.source(0), node.out
    if a.type == out.type:
        broken = a.type.block > 1 and out.contiguous and not a.contiguous and a.ne != out.ne
        require(not broken, "the CPU overruns its result when it reshapes blocks that are not contiguous")
    elif out.type.block > 1:
        require(a.type.name in FLOATS and out.type.name in FROM_FLOAT, f"there is no conversion to {out.type.name}")
        require(a.dense_rows and out.contiguous, "the CPU quantizes only dense rows into a contiguous tensor")
        require(a.ne[0] % out.type.block == 0, f"rows must be whole blocks of {out.type.block}")
    elif a.type.block > 1:
        require(a.type.name in WEIGHT_TYPES and out.type == F32, f"there is no conversion to {out.type.name}")
        whole_blocks = out.ne[0] % a.type.block == 0 or out.contiguous
        require(out.dense_rows and whole_blocks, "the CPU dequantizes only into dense rows of whole blocks")
    else:
        names = {a.type.name, out.type.name}
        require(names <= set(FROM_FLOAT) or names == {"f32", "i32"}, f"there is no conversion to {out.type.name}")


def _plan(node: Node, target: Target) -> Plan:
    a, out = node.source(0), node.out
    if a.ne != out.ne:
        if out.contiguous:
            out = View.packed(out.type, a.ne, out.memory, out.offset)
        else:
            if not a.contiguous:
                gathered = View.packed(a.type, a.ne, scratch="gathered copy")
                yield from copy_bits(a, gathered, target)
                a = gathered
            a = View.packed(a.type, out.ne, a.memory, a.offset)
    if a.type == out.type:
        yield from copy_bits(a, out, target)
    else:
        yield from (_copy(views) for views in fitting(_merged(a, out), ELEMENTS, target))


def copy_bits(source: View, out: View, target: Target) -> Plan:
    """Copies between views of one type and shape."""
    if not out.elements or (source.memory, source.offset, source.nb) == (out.memory, out.offset, out.nb):
        return
    for views in fitting(_merged(source, out), ELEMENTS, target):
        a, out = views["a"], views["out"]
        if a.contiguous and out.contiguous and (a.offset | out.offset | a.packed_size) % 16 == 0:
            words = {name: View.packed(I32, [a.packed_size // 4], v.memory, v.offset) for name, v in views.items()}
            yield Dispatch(Variant("ops/copy_quads"), ceil_div(a.packed_size // 16, _THREADS), _THREADS, words, OUT)
            continue
        # Blocks move as the widest integers that the sizes and places allow.
        dense = a.dense_rows and out.dense_rows
        stretch = a.type.size * (a.blocks[0] if dense else 1)
        places = [stretch, *(at for view in (a, out) for at in (view.offset, *view.nb[dense:]))]
        unit = next(type for type in (I32, I16, I8) if all(at % type.size == 0 for at in places))
        parts = stretch // unit.size
        units = {name: replace(view, type=unit, ne=view.blocks) for name, view in views.items()}
        if dense:
            yield _copy(
                {name: replace(v, ne=(parts, *v.ne[1:]), nb=(unit.size, *v.nb[1:])) for name, v in units.items()}
            )
        else:
            for part in range(parts):
                yield _copy({name: replace(v, offset=v.offset + part * unit.size) for name, v in units.items()})


def _merged(a: View, out: View) -> Views:
    """The same copy with rows as long as both views allow."""
    for _ in ELEMENTS[1:]:
        if a.ne[1] == 1 or all(view.nb[1] == view.nb[0] * view.blocks[0] for view in (a, out)):
            a, out = (replace(v, ne=(v.ne[0] * v.ne[1], *v.ne[2:], 1), nb=(v.nb[0], *v.nb[2:], 0)) for v in (a, out))
    return {"a": a, "out": out}


def _copy(views: Views) -> Dispatch:
    return copying("ops/copy", views, views["out"].elements, {})


def copying(shader: str, views: Views, elements: int, params: dict[str, int]) -> Dispatch:
    """A dispatch of a kernel that moves this many elements from "a" to "out" through copy_unit.wgsl."""
    a, out = views["a"], views["out"]
    unit = out.type.block if out.type.block > 1 else 4 if in_quads(out) else 1
    threads = _THREADS if unit <= 4 else 64
    variant = _Copy(shader, unit, WEIGHT_TYPES.get(a.type.name), WEIGHT_TYPES.get(out.type.name))
    return Dispatch(variant, ceil_div(elements // unit, threads), threads, {**views, **grid_views(a.type)}, OUT, params)


def in_quads(out: View) -> bool:
    """Whether view/store_quad.wgsl can write all of a view."""
    places = (out.offset, out.type.row_size(out.ne[0]), *(out.nb[axis] for axis in (1, 2, 3) if out.ne[axis] > 1))
    return out.dense_rows and all(at % (4 * out.type.size) == 0 for at in places)


Op(_check, _plan).register("cont", "cpy", "dup")
