"""CONV_TRANSPOSE_1D and 2D: a product over the input channels, whose results are then added where they land."""

from collections.abc import Iterator
from dataclasses import replace

from ggml_gpu.core.dispatch import OUT, Dispatch, Plan
from ggml_gpu.core.errors import require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View
from ggml_gpu.ops.base import Op
from ggml_gpu.ops.matmul import floats
from ggml_gpu.ops.matmul.product import Product
from ggml_gpu.ops.rows import THREAD_STEPS, require_short, require_types
from ggml_gpu.ops.target import Target
from ggml_gpu.ops.variants import ByUnit

_THREADS = 256


def _as_images(node: Node) -> Iterator[View]:
    """The kernel, the input and the result. A signal is an image of one row."""
    views = node.source(0), node.source(1), node.out
    return (view.permuted(0, 3, 1, 2) if node.op == "conv_transpose_1d" else view for view in views)


def _channels_at_once(kernel: View, b: View, out: View, target: Target) -> int:
    pixels = max(kernel.ne[0] * kernel.ne[1] * b.ne[0] * b.ne[1], out.ne[0] * out.ne[1])
    return target.scratch_size // (4 * pixels)


def _check(node: Node, target: Target) -> None:
    kernel, b, out = _as_images(node)
    require_types(kernel, "f32", "f16")
    require_types(b, "f32")
    require(kernel.elements and b.elements and node.unpack("i")[0] > 0, "an operand is empty, or the step is zero")
    planar = kernel.slice(3, 0, 1).contiguous and b.slice(2, 0, 1).slice(3, 0, 1).contiguous
    require(planar, "each input channel must be contiguous; call cont first")
    require_short((kernel.ne[0] + 2) * kernel.ne[1], THREAD_STEPS, target)
    fits = _channels_at_once(kernel, b, out, target) and 4 * b.ne[2] <= target.hardware.binding_size
    require(fits, "one channel is too large for this adapter")


def _plan(node: Node, target: Target) -> Plan:
    kernel, b, out = _as_images(node)
    taps, pixels = kernel.ne[0] * kernel.ne[1], b.ne[0] * b.ne[1]
    rows = replace(kernel, ne=(kernel.ne[3], taps * kernel.ne[2], 1, 1), nb=(kernel.nb[3], kernel.type.size, 0, 0))
    columns = replace(b, ne=(b.ne[2], pixels, b.ne[3], 1), nb=(b.nb[2], b.type.size, b.nb[3], 0))
    params = {"taps0": kernel.ne[0], "taps1": kernel.ne[1], "width": b.ne[0], "step": node.unpack("i")[0]}
    channels = _channels_at_once(kernel, b, out, target)
    for images in _ranges(out.ne[3], max(channels // out.ne[2], 1)):
        for start, stop in _ranges(out.ne[2], channels):
            part = out.slice(3, *images).slice(2, start, stop)
            dots = View.packed(F32, (taps * part.ne[2], pixels, part.ne[3]), scratch="dots")
            product = Product(rows.slice(1, start * taps, stop * taps), columns.slice(2, *images), dots)
            yield from floats.plan(product, target.profile.dot[kernel.type.name], target)
            groups = ceil_div(part.elements, _THREADS)
            yield Dispatch(ByUnit("ops/conv/spread"), groups, _THREADS, {"a": dots, "out": part}, OUT, params)


def _ranges(length: int, size: int) -> list[tuple[int, int]]:
    return [(start, min(start + size, length)) for start in range(0, length, size)]


Op(_check, _plan).register("conv_transpose_1d", "conv_transpose_2d")
