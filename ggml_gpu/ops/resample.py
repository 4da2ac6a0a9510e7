"""upscale and interpolate: ggml's UPSCALE."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import index

import numpy as np

from ggml_gpu.core.dispatch import OUT, Dispatch, Plan
from ggml_gpu.core.enums import ENUMS, SCALE_FLAGS
from ggml_gpu.core.errors import expect, require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.view import View
from ggml_gpu.ops.base import Op, apply, expect_tensors, op_params
from ggml_gpu.ops.copy import in_quads
from ggml_gpu.ops.rows import THREAD_STEPS, require_short, require_types
from ggml_gpu.ops.split import ELEMENTS, placed
from ggml_gpu.ops.target import Target
from ggml_gpu.ops.variants import ByUnit

__all__ = ["interpolate", "upscale"]

_THREADS = 256
_LONGEST = 1 << 24  # f32 holds every index below this


def upscale(a: Tensor, scale_factor: int, mode: str) -> Tensor:
    """Makes each image `scale_factor` times as wide and as high. `interpolate` lists the modes."""
    expect_tensors("upscale", a)
    expect(index(scale_factor) > 1, f"upscale: the factor must be 2 or more, not {scale_factor}")
    return interpolate(a, a.ne[0] * scale_factor, a.ne[1] * scale_factor, a.ne[2], a.ne[3], mode)


def interpolate(a: Tensor, ne0: int, ne1: int, ne2: int, ne3: int, mode: str) -> Tensor:
    """Resizes by "nearest", "bilinear" or "bicubic"; the last two axes always go by nearest.

    Flags follow the mode: "bicubic|align_corners", and for bilinear alone "bilinear|antialias".
    """
    expect_tensors("interpolate", a)
    name, *flags = str(mode).split("|")
    known = name in ENUMS["mode"] and set(flags) <= set(SCALE_FLAGS)
    expect(known, f"interpolate: {mode!r} is not one of {ENUMS['mode']}, with any of the flags {tuple(SCALE_FLAGS)}")
    expect(name == "bilinear" or "antialias" not in flags, "interpolate: only bilinear takes the flag antialias")
    ne = tuple(map(index, (ne0, ne1, ne2, ne3)))
    expect(min(ne) > 0, f"interpolate: the lengths must be positive, not {list(ne)}")
    params = op_params("interpolate", "i", ENUMS["mode"].index(name) + sum(SCALE_FLAGS[flag] for flag in set(flags)))
    return apply("upscale", View.packed(a.view.type, ne), a.ndim, a, params=params)


@dataclass(frozen=True)
class _Resampling:
    shader: str
    factors: tuple[float, ...]  # as the CPU rounds them
    centre: float  # of a pixel

    @staticmethod
    def of(node: Node) -> "_Resampling":
        (word,) = node.unpack("i")
        require(word & 0xFF < len(ENUMS["mode"]), "there is no such mode")
        mode, corners = ENUMS["mode"][word & 0xFF], bool(word & SCALE_FLAGS["align_corners"])
        factors = []
        for axis, (before, after) in enumerate(zip(node.source(0).ne, node.out.ne, strict=True)):
            ends = corners and axis < 2 and min(before, after) > 1
            factors.append(float(np.float32(after - ends) / np.float32(before - ends)))
        antialias = mode == "bilinear" and word & SCALE_FLAGS["antialias"]
        return _Resampling("antialias" if antialias else mode, tuple(factors), 0.0 if corners else 0.5)

    def nearest(self, axis: int, position: int) -> int:
        return int(np.float32(position) / np.float32(self.factors[axis]))


def _check(node: Node, target: Target) -> None:
    a, out, limit = node.source(0), node.out, target.hardware.binding_size
    require_types(a, "f32")
    require(a.elements and out.elements, "the tensor is empty")
    require(max(*a.ne, *out.ne) < _LONGEST, f"each length must be below {_LONGEST:,}")
    require(a.slice(2, 0, 1).slice(3, 0, 1).extent <= limit, f"a plane is beyond this adapter's {limit:,} bytes")
    how = _Resampling.of(node)
    by_nearest = ELEMENTS if how.shader == "nearest" else (2, 3)
    inside = all(how.nearest(axis, out.ne[axis] - 1) < a.ne[axis] for axis in by_nearest)
    require(inside, "at these lengths the CPU reads past the end")
    if how.shader == "antialias":
        width, height = (min(int(2 / how.factors[axis]), a.ne[axis]) + 4 for axis in (0, 1))
        require_short(width * height, THREAD_STEPS, target)


def _plan(node: Node, target: Target) -> Plan:
    how = _Resampling.of(node)
    params = {"centre": how.centre, **{f"factor{axis}": how.factors[axis] for axis in ELEMENTS}}
    for views, origin in placed({"out": node.out}, ELEMENTS, target):
        for a, out, first in _with_source(node.source(0), views["out"], origin, how, target):
            place = {f"first{axis}": first[axis] for axis in ELEMENTS}
            place |= {f"skipped{axis}": how.nearest(axis, first[axis]) for axis in (2, 3)}
            unit = 4 if how.shader == "nearest" and in_quads(out) else 1
            groups = ceil_div(out.elements // unit, _THREADS)
            variant = ByUnit(f"ops/upscale/{how.shader}", unit)
            yield Dispatch(variant, groups, _THREADS, {"a": a, "out": out}, OUT, {**params, **place})


def _with_source(
    whole: View, out: View, first: tuple[int, ...], how: _Resampling, target: Target
) -> Iterator[tuple[View, View, tuple[int, ...]]]:
    """Cuts a part of the result until the planes that it reads fit a binding."""
    a = whole
    for axis in (2, 3):
        a = a.slice(axis, how.nearest(axis, first[axis]), how.nearest(axis, first[axis] + out.ne[axis] - 1) + 1)
    if a.extent <= target.hardware.binding_size:
        yield a, out, first
        return
    axis = 3 if a.ne[3] > 1 else 2
    middle = out.ne[axis] // 2
    for start, stop in ((0, middle), (middle, out.ne[axis])):
        origin = (*first[:axis], first[axis] + start, *first[axis + 1 :])
        yield from _with_source(whole, out.slice(axis, start, stop), origin, how, target)


Op(_check, _plan).register("upscale")
