"""CONV_2D and CONV_3D: the kernel's rows times the patches, which the float kernels read in place."""

from collections.abc import Sequence
from dataclasses import replace

from ggml_gpu.core.dispatch import Dispatch, Plan
from ggml_gpu.core.errors import require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.types import I32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.convolution import WORK_BUFFER, batch_order, batch_size, work_size
from ggml_gpu.cpu.orders import LaneOrder
from ggml_gpu.ops.base import Op, refusal
from ggml_gpu.ops.conv.patches import Patches, Piece, in_pieces, planes, slides
from ggml_gpu.ops.matmul import floats
from ggml_gpu.ops.matmul.epilogue import NO_EPILOGUE, Epilogue
from ggml_gpu.ops.matmul.product import Product
from ggml_gpu.ops.rows import require_short, require_types
from ggml_gpu.ops.target import Target

DIRECT = ("conv_2d", "conv_3d")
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


def _check(node: Node, target: Target) -> None:
    require_types(node.source(0), "f32", "f16")
    require_types(node.source(1), "f32")
    require(node.source(0).contiguous, "the kernel must be contiguous; call cont first")
    rows, patches = _operands(node)
    require(rows.elements, "the kernel is empty")
    require(batch_size(rows, target), "a patch does not fit the CPU's work buffer")
    for batch in (1, 2):
        check_convolution(patches, batch_order(rows, batch, target), target)


def plan_convolution(node: Node, target: Target, epilogue: Epilogue = NO_EPILOGUE) -> Plan:
    rows, patches = _operands(node)
    out, total, batch = planes(node.out, patches), patches.pixels * patches.images, batch_size(rows, target)
    usual, last = (batch_order(rows, count, target) for count in (min(batch, total), (total - 1) % batch + 1))
    yield from convolution(rows, patches, out, usual, target, epilogue)
    if last != usual:  # a last batch of one patch takes vec_dot
        corner = out.slice(1, patches.pixels - 1, patches.pixels).slice(2, patches.images - 1, patches.images)
        yield from convolution(rows, patches.last(), corner, last, target, epilogue)


def has_unsettled_pixel(node: Node, target: Target) -> bool:
    """Whether larger batches of patches could give the last one another order."""
    if node.op not in DIRECT or not node.out.elements or refusal(node, target):
        return False
    rows, patches = _operands(node)
    total, batch = patches.pixels * patches.images, batch_size(rows, target)
    can_be_alone = total > batch and (total % 8 == 1 or batch < 8)  # larger batches are whole eights
    return can_be_alone and batch_order(rows, 1, target) != batch_order(rows, 2, target)


def require_usual_work_buffer(nodes: Sequence[Node], target: Target) -> None:
    """The nodes are one graph of the CPU's. If one enlarges the work buffer, the batches grow by what no GPU knows."""
    if unsettled := next((node for node in nodes if has_unsettled_pixel(node, target)), None):
        for node in nodes:
            require(
                node.op in DIRECT or work_size(node, target) <= WORK_BUFFER,
                f"{unsettled.op} into {unsettled.out} has one pixel over a multiple of 8, whose bits depend on the "
                f"CPU's work buffer, and {node.op} into {node.out} may enlarge that; compute the two in graphs of "
                "their own, or change the size of the image",
            )


def check_convolution(patches: Patches, order: LaneOrder, target: Target) -> None:
    patches.check(target)
    require_short(patches.length, floats.MAX_PACKED_K, target)
    fits = _channels_at_once(floats.Chains.of(order, patches.length, target), target)
    require(fits, f"patches of {patches.length:,} elements are too long for this adapter")


def _channels_at_once(chains: floats.Chains, target: Target) -> int:
    return target.scratch_size // (chains.count * chains.padded * 4 * floats.TILE) * floats.TILE


def convolution(rows: View, patches: Patches, out: View, order: LaneOrder, target: Target, epilogue: Epilogue) -> Plan:
    """Fills `out`, whose axes are channels, pixels and images."""
    chains = floats.Chains.of(order, patches.length, target)

    def plan(piece: Piece) -> Plan:
        own = rows.slice(1, piece.first_channel, piece.first_channel + piece.out.ne[0])
        product = Product(own, piece.patches.view, piece.out, epilogue=epilogue)
        return _plan_piece(product, piece.patches, chains, target)

    return in_pieces(Piece(patches, out), target, plan, _channels_at_once(chains, target))


def _plan_piece(product: Product, patches: Patches, plain: floats.Chains, target: Target) -> Plan:
    kernel = replace(plain.kernel, patches=True, volume=patches.has_depth)
    chains = replace(plain, params=plain.params | patches.params, kernel=kernel)
    params = {"padded": chains.padded, "longest": chains.longest}
    pack = floats.pack(product, plain, "a")
    yield pack
    taps = View.packed(I32, (4, chains.count * chains.padded), scratch="taps")
    views, groups = {"b": product.b, "taps": taps}, ceil_div(taps.rows, _THREADS)
    yield Dispatch(replace(kernel, shader="ops/conv/taps"), groups, _THREADS, views, ("taps",), chains.params | params)
    views = views | {"a": product.a, "a_panels": pack.views["panels"]}
    if target.hardware.fast_floats and min(product.m, product.n) >= _FILL_A_TILE:
        yield from floats.tiles(product, chains, views, target)
        return
    narrow = replace(kernel, shader="ops/conv/narrow", quads=4 if product.m > 8 and target.unroll else 1)
    groups = ceil_div(product.m, 4 * narrow.quads) * ceil_div(product.n, _THREADS) * product.batches
    yield from floats.in_two_passes(floats.FirstPass(narrow, groups, _THREADS, views, params), product, chains, target)


Op(_check, plan_convolution).register("conv_2d", "conv_3d")
