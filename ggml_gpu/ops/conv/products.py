"""CONV_2D and CONV_3D: the kernel's rows times the patches, which the float kernels read in place."""

from dataclasses import replace

from ggml_gpu.core.graph import Dispatch, Node, Target, ceil_div
from ggml_gpu.core.types import F32, I32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.mul_mat import cpu_paths
from ggml_gpu.cpu.profile import LaneOrder
from ggml_gpu.ops.base import Op, Plan, require
from ggml_gpu.ops.conv.patches import Patches, Piece, in_pieces, planes, slides
from ggml_gpu.ops.matmul import floats
from ggml_gpu.ops.matmul.product import Product, scratch_limit
from ggml_gpu.ops.rows import require_short, require_types

_WORK_BUFFER = 16 << 20  # GGML_IM2COL_WORK_SIZE
_CACHE_LINE = 64  # which the CPU adds to that for each thread
_THREADS = 128
_FILL_A_TILE = 64  # channels, and pixels


def _operands(node: Node) -> tuple[View, Patches]:
    """The kernel, as a row for each channel of the result, and the patches."""
    kernel, b, out = node.source(0), node.source(1), node.out
    if node.op == "conv_2d":
        patches, channels = Patches.of(b, slides(out.ne[:2], kernel.ne, node.unpack("6i"))), kernel.ne[3]
    else:
        *settings, inputs, images, channels = node.unpack("12i")
        patches = Patches(b.slice(3, 0, inputs), images, inputs * b.nb[3], slides(out.ne[:3], kernel.ne, settings))
    return View.packed(kernel.type, (patches.length, channels), kernel.memory, kernel.offset), patches


def _batch(rows: View, target: Target) -> int:
    """How many patches the CPU multiplies at a time: those that fit its work buffer with their results."""
    count = (_WORK_BUFFER + _CACHE_LINE * target.threads) // (4 * (rows.ne[0] + rows.ne[1]))
    return count // 8 * 8 if count > 8 else count


def _order(rows: View, batch: int, target: Target) -> LaneOrder:
    operands = rows, View.packed(F32, (rows.ne[0], batch))
    (path,) = cpu_paths(Node("mul_mat", View.packed(F32, (rows.ne[1], batch)), operands), target)
    assert isinstance(path.order, LaneOrder)
    return path.order


def _check(node: Node, target: Target) -> None:
    require_types(node.source(0), "f32", "f16")
    require_types(node.source(1), "f32")
    require(node.source(0).contiguous, "the kernel must be contiguous; call cont first")
    rows, patches = _operands(node)
    require(rows.elements, "the kernel is empty")
    require(_batch(rows, target), "a patch does not fit the CPU's work buffer")
    for batch in (1, 2):
        check_convolution(patches, _order(rows, batch, target), target)


def _plan(node: Node, target: Target) -> Plan:
    rows, patches = _operands(node)
    out, total, batch = planes(node.out, patches), patches.pixels * patches.images, _batch(rows, target)
    usual, last = (_order(rows, count, target) for count in (min(batch, total), (total - 1) % batch + 1))
    yield from convolution(rows, patches, out, usual, target)
    if last != usual:  # a last batch of one patch takes vec_dot
        corner = out.slice(1, patches.pixels - 1, patches.pixels).slice(2, patches.images - 1, patches.images)
        yield from convolution(rows, patches.last(), corner, last, target)


def check_convolution(patches: Patches, order: LaneOrder, target: Target) -> None:
    patches.check(target)
    require_short(patches.length, floats.MAX_PACKED_K, target)
    fits = _channels_at_once(floats.Chains.of(order, patches.length, target), target)
    require(fits, f"patches of {patches.length:,} elements are too long for this adapter")


def _channels_at_once(chains: floats.Chains, target: Target) -> int:
    return scratch_limit(target) // (chains.count * chains.padded * 4 * floats.TILE) * floats.TILE


def convolution(rows: View, patches: Patches, out: View, order: LaneOrder, target: Target) -> Plan:
    """Fills `out`, whose axes are channels, pixels and images."""
    chains = floats.Chains.of(order, patches.length, target)

    def plan(piece: Piece) -> Plan:
        own = rows.slice(1, piece.first_channel, piece.first_channel + piece.out.ne[0])
        return _plan_piece(Product(own, piece.patches.view, piece.out), piece.patches, chains, target)

    return in_pieces(Piece(patches, out), target, plan, _channels_at_once(chains, target))


def _plan_piece(product: Product, patches: Patches, plain: floats.Chains, target: Target) -> Plan:
    constants = plain.constants | patches.constants | {"patches": True}
    chains = replace(plain, params=plain.params | patches.params, constants=constants)
    params = chains.params | {"padded": chains.padded, "longest": chains.longest}
    pack = floats.pack(product, plain, "a")
    yield pack
    taps = View.packed(I32, (4, chains.count * chains.padded), scratch="taps")
    views = {"b": product.b, "taps": taps}
    yield Dispatch("ops/conv/taps", ceil_div(taps.rows, _THREADS), _THREADS, views, params, constants)
    views |= {"a": product.a, "a_panels": pack.views["panels"]}
    if target.hardware.fast_floats and min(product.m, product.n) >= _FILL_A_TILE:
        yield from floats.tiles(product, chains, views, target)
        return
    quads = 4 if product.m > 8 and chains.constants["unroll"] else 1
    groups = ceil_div(product.m, 4 * quads) * ceil_div(product.n, _THREADS) * product.batches
    sums = Dispatch("ops/conv/narrow", groups, _THREADS, views, params, constants | {"quads": quads})
    yield from floats.in_two_passes(sums, product, chains, target)


Op(_check, _plan).register("conv_2d", "conv_3d")
