"""The ops in which a thread makes an element from one window: im2col, the pools and the depthwise convolution."""

import math
from dataclasses import dataclass, replace

from ggml_gpu.core.dispatch import OUT, Dispatch, Plan
from ggml_gpu.core.enums import ENUMS
from ggml_gpu.core.errors import require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.compiler import FUSED, rounded_terms
from ggml_gpu.ops.base import Op
from ggml_gpu.ops.conv.patches import Patches, Piece, in_pieces, planes, slides
from ggml_gpu.ops.copy import in_quads
from ggml_gpu.ops.rows import THREAD_STEPS, require_dense, require_short, require_types
from ggml_gpu.ops.target import Target
from ggml_gpu.ops.variants import ByUnit

_THREADS = 256


@dataclass(frozen=True)
class _Window(ByUnit):
    volume: bool = False
    pool: str | None = None
    channels_first: bool = False


def _each(variant: _Window, patches: Patches, views: dict[str, View], params: dict[str, int]) -> Plan:
    groups = ceil_div(views["out"].elements // variant.unit, _THREADS)
    variant = replace(variant, volume=patches.has_depth)
    yield Dispatch(variant, groups, _THREADS, views | {"b": patches.view}, OUT, patches.params | params)


def im2col_patches(node: Node) -> Patches:
    kernel, b, out = node.source(0), node.source(1), node.out
    if node.op == "im2col_3d":
        *settings, channels = node.unpack("10i")
        images = b.ne[3] // channels
        along = slides((*out.ne[1:3], out.ne[3] // images), kernel.ne, settings)
        return Patches(b.slice(3, 0, channels), images, channels * b.nb[3], along)
    *settings, is_2d = node.unpack("7i")
    require(max(b.nb) < 1 << 31, "the CPU keeps the image's strides in 32 bits")
    if is_2d != 1:
        return Patches.of(b.permuted(0, 3, 1, 2), slides(out.ne[1:2], kernel.ne, settings[::2]))
    require(b.ne[1] == 1 or b.nb[1] == b.type.row_size(b.ne[0]), "the CPU misreads gapped rows; call cont first")
    return Patches.of(b, slides(out.ne[1:3], kernel.ne, settings))


def _check_im2col(node: Node, target: Target) -> None:
    b = node.source(1)
    require_types(node.out, "f32", "f16")
    require_types(b, *(("f32", "f16") if (node.op, node.out.type.name) == ("im2col", "f16") else ("f32",)))
    require_dense(b)
    if node.out.elements:
        im2col_patches(node).check(target)


def _plan_im2col(node: Node, target: Target) -> Plan:
    patches, out = im2col_patches(node), node.out
    rows = View.packed(out.type, (patches.length, patches.pixels, patches.images), out.memory, out.offset)

    def plan(piece: Piece) -> Plan:
        return _each(_Window("ops/conv/im2col", 4 if in_quads(piece.out) else 1), piece.patches, {"out": piece.out}, {})

    return in_pieces(Piece(patches, rows), target, plan)


def _pool_patches(node: Node) -> Patches:
    """Each plane, or for pool_1d each row, is an image of one channel."""
    a = node.source(0)
    axes = 1 if node.op == "pool_1d" else 2
    settings = node.unpack(f"4x{3 * axes}i")
    image = replace(a, ne=(*a.ne[:axes], 1, 1, 1)[:4])
    count, stride = math.prod(a.ne[axes:]), a.nb[axes]
    # The CPU takes one stride from each to the next, until it passes the last byte.
    even = all(a.ne[axis] == 1 or a.nb[axis] == stride * math.prod(a.ne[axes:axis]) for axis in range(axes, 4))
    require(even and stride >= image.extent, "the CPU misreads this view; call cont first")
    return Patches(image, count, stride, slides(node.out.ne[:axes], settings, settings[axes:]))


def _check_pool(node: Node, target: Target) -> None:
    require_types(node.source(0), "f32", "f16")
    require_dense(node.source(0))
    require(0 <= node.unpack("i")[0] < len(ENUMS["pool"]), "there is no such pool")
    patches = _pool_patches(node)
    patches.check(target)
    _require_few_taps(patches, target)


def _require_few_taps(patches: Patches, target: Target) -> None:
    require_short((patches.slides[0].taps + 2) * patches.slides[1].taps, THREAD_STEPS, target)


def _plan_pool(node: Node, target: Target) -> Plan:
    patches, variant = _pool_patches(node), _Window("ops/conv/pool", pool=ENUMS["pool"][node.unpack("i")[0]])
    params = {"area": patches.length if node.op == "pool_2d" else 0}
    return in_pieces(
        Piece(patches, planes(node.out, patches)),
        target,
        lambda piece: _each(variant, piece.patches, {"out": piece.out.permuted(1, 0, 2, 3)}, params),
    )


def has_channels_first(b: View) -> bool:
    """As ggml_is_contiguous_channels."""
    return b.nb[1] > b.nb[0] > b.nb[2] == b.type.size


def _depthwise_patches(node: Node) -> Patches:
    return Patches.of(node.source(1), slides(node.out.ne[:2], node.source(0).ne, node.unpack("6i")))


def _check_depthwise(node: Node, target: Target) -> None:
    kernel, b = node.source(0), node.source(1)
    require_types(kernel, "f32", "f16")
    require_types(b, "f32")
    if b.contiguous:
        require(kernel.contiguous and node.out.contiguous, "with a contiguous image the kernel must be contiguous too")
    else:
        packed = b.permuted(2, 0, 1, 3).contiguous and kernel.permuted(3, 0, 1, 2).contiguous
        in_order = has_channels_first(b) and kernel.nb[1] >= kernel.nb[0] >= kernel.nb[2]
        require(packed and in_order, "the image and the kernel must both be contiguous, or both have channels first")
    require(kernel.extent <= target.hardware.binding_size, "the kernel is larger than this adapter's limit")
    patches = _depthwise_patches(node)
    patches.check(target)
    _require_few_taps(patches, target)


def _plan_depthwise(node: Node, target: Target) -> Plan:
    patches, out = _depthwise_patches(node), node.out
    channels_first, kernel = not node.source(1).contiguous, node.source(0)
    # The compiler vectorises a row of the kernel only where its pixels lie side by side.
    vector = target.profile.dwrow if kernel.type == F32 else target.profile.dwhalf
    _, _, padding, _, dilation = node.unpack("5i")
    rounded = rounded_terms(kernel.ne[0], FUSED if channels_first or dilation != 1 else vector)
    overhangs = padding > 0 or kernel.ne[0] > node.source(1).ne[0] + 2 * padding
    adds_zero = target.profile.dwzero and overhangs and kernel.type == F32
    vectorised = {"rounded": rounded, "adds_zero": int(adds_zero)} if rounded else {}

    def plan(piece: Piece) -> Plan:
        views = {"a": kernel, "out": piece.out if channels_first else piece.out.permuted(1, 0, 2, 3)}
        params = {"first_channel": piece.first_channel, **vectorised}
        return _each(_Window("ops/conv/depthwise", channels_first=channels_first), piece.patches, views, params)

    interleaved = View.packed(out.type, (out.ne[2], patches.pixels, patches.images), out.memory, out.offset)
    return in_pieces(Piece(patches, interleaved if channels_first else planes(out, patches)), target, plan)


Op(_check_im2col, _plan_im2col).register("im2col", "im2col_3d")
Op(_check_pool, _plan_pool).register("pool_1d", "pool_2d")
Op(_check_depthwise, _plan_depthwise).register("conv_2d_dw")
