"""A float product or a convolution, with the biases, scales and activation that follow it.

The pass that stores the final sums applies them. ggml's conv_1d and conv_2d are im2col, mul_mat and cont:
these become one convolution, which never writes its patches.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ggml_gpu.core.errors import UnsupportedError
from ggml_gpu.core.graph import Dispatch, Graph, Node, Target
from ggml_gpu.core.types import F16, F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.mul_mat import cpu_paths, takes_transform
from ggml_gpu.cpu.profile import LaneOrder
from ggml_gpu.ops.base import Plan, plan
from ggml_gpu.ops.conv.patches import planes
from ggml_gpu.ops.conv.products import check_convolution, convolution
from ggml_gpu.ops.conv.windows import im2col_patches
from ggml_gpu.ops.copy import copy_bits
from ggml_gpu.ops.elementwise.formulas import FORMULAS
from ggml_gpu.ops.matmul.product import scratch_limit
from ggml_gpu.plan.base import Fused, clear_of, ops_at

_ACTIVATIONS = ("relu", "clamp", "leaky_relu", "sigmoid", "tanh", "hardsigmoid", "hardswish")
_MAX_OPERANDS = 3  # a bias, a scale and a shift


class _Sums(NamedTuple):
    nodes: int  # how many make them
    inputs: Sequence[View | None]
    plan: Callable[[View], Plan]  # into a view like the last node's result


class _Stage(NamedTuple):
    node: Node
    operand: View | None = None  # flat
    run: int = 1  # the consecutive results that share an element of the operand


def product_with_epilogue(graph: Graph, index: int, target: Target) -> Fused | None:
    sums = _lowered_convolution(graph, index, target) or _product(graph.nodes[index], target)
    if sums is None:
        return None
    last = index + sums.nodes - 1
    result, stages = graph.nodes[last].out, _stages(graph, last, target)
    # The allocator may have given the later results the memory of an input, so fewer stages may do where all do not.
    for count in range(len(stages), 0 if sums.nodes == 1 else -1, -1):
        out, taken = graph.nodes[last + count].out, stages[:count]
        if clear_of(out, [*sums.inputs, *(stage.operand for stage in taken)]):
            dispatches = sums.plan(replace(result, memory=out.memory, offset=out.offset))
            return Fused(sums.nodes + count, (_ending_in(d, taken, out, target) for d in dispatches), (last + count,))
    return None


def _product(node: Node, target: Target) -> _Sums | None:
    of_floats = node.op == "mul_mat" and node.source(0).type.block == 1 and not takes_transform(node, target)
    if not (of_floats or node.op in ("conv_2d", "conv_3d")):
        return None
    return _Sums(1, node.sources, lambda out: plan(replace(node, out=out), target))


def _lowered_convolution(graph: Graph, index: int, target: Target) -> _Sums | None:
    if ops_at(graph, index, 2) not in (["im2col", "mul_mat"], ["im2col_3d", "mul_mat"]) or _feeds(graph, index) != 0:
        return None
    im2col, product = graph.nodes[index : index + 2]
    patches, rows = im2col_patches(im2col), product.source(1)
    plain = product.source(0).ne == (patches.length, patches.pixels * patches.images, 1, 1) and rows.ne[2:] == (1, 1)
    if not (plain and rows.elements and rows.type in (F32, F16) and rows.contiguous):
        return None
    order = None if takes_transform(product, target) else cpu_paths(product, target)[0].order
    if not isinstance(order, LaneOrder):
        return None
    lanes = replace(order, halve=im2col.out.type == F16)
    try:
        check_convolution(patches, lanes, target)
    except UnsupportedError:
        return None
    # The product has the images inside the channels, and the cont that follows swaps the two.
    channels = rows.ne[1]
    summed = View.packed(F32, (patches.pixels, patches.images, channels), product.out.memory, product.out.offset)
    swapped = _is_copied_as(graph, index + 1, summed.permuted(0, 2, 1, 3))

    images = View.packed(patches.image.type, patches.view.ne[:1], patches.image.memory, patches.image.offset)

    def into(out: View) -> Plan:
        as_summed = replace(summed, memory=out.memory, offset=out.offset).permuted(2, 0, 1, 3)
        source = patches
        # The image is dead after im2col, so ggml often puts the result there. A copy costs less than the patches.
        if images.overlaps(out):
            saved = View.packed(images.type, images.ne, scratch="saved images")
            yield from copy_bits(images, saved, target)
            source = replace(patches, image=replace(patches.image, memory=saved.memory, offset=0))
        yield from convolution(rows, source, planes(out, patches) if swapped else as_summed, lanes, target)

    return _Sums(2 + swapped, [rows] if images.extent <= scratch_limit(target) else [rows, images], into)


def _sole_reader(graph: Graph, index: int) -> tuple[int, View] | None:
    """The place and the view by which the next node reads this one's result, if nothing else reads it."""
    match graph.readers.get(index):
        case [(reader, place)] if reader == index + 1:
            return place, graph.nodes[reader].source(place)
    return None


def _feeds(graph: Graph, index: int) -> int | None:
    """As feeds_next, but through a reshape too."""
    read = _sole_reader(graph, index)
    return read[0] if read and _walk(read[1]) == _walk(graph.nodes[index].out) else None


def _is_copied_as(graph: Graph, index: int, view: View) -> bool:
    read = _sole_reader(graph, index)
    return bool(read and graph.nodes[index + 1].op == "cont" and _walk(read[1]) == _walk(view))


def _walk(view: View) -> tuple[int, list[tuple[int, int]]]:
    """What views of one memory share if they have the same elements in the same order."""
    axes: list[tuple[int, int]] = []
    for length, stride in zip(view.ne, view.nb, strict=True):
        if axes and math.prod(axes[-1]) == stride:
            axes[-1] = (axes[-1][0] * length, axes[-1][1])
        elif length > 1:
            axes.append((length, stride))
    return view.offset, axes


def _stages(graph: Graph, index: int, target: Target) -> list[_Stage]:
    stages: list[_Stage] = []
    while (place := _feeds(graph, index)) is not None:
        index += 1
        node = graph.nodes[index]
        if node.out.type != F32 or not node.out.contiguous or not 0 < node.out.elements < 1 << 32:
            break
        if node.op in _ACTIVATIONS:
            return [*stages, _Stage(node)]
        if node.op not in ("add", "mul") or len(stages) == _MAX_OPERANDS:
            break
        operand = node.source(1 - place)
        axes = [axis for axis, length in enumerate(operand.ne) if length > 1] or [0]
        # The result must not repeat, and the operand may do so only along the axes before and after its own.
        spans = operand.elements == 1 or operand.ne[axes[0] : axes[-1] + 1] == node.out.ne[axes[0] : axes[-1] + 1]
        whole = node.source(place).ne == node.out.ne
        if not (spans and whole and operand.contiguous and operand.extent <= target.hardware.binding_size):
            break
        flat = View.packed(operand.type, [operand.elements], operand.memory, operand.offset)
        stages.append(_Stage(node, flat, math.prod(node.out.ne[: axes[0]])))
    return stages


def _ending_in(dispatch: Dispatch, stages: Sequence[_Stage], out: View, target: Target) -> Dispatch:
    """The dispatch, with the stages for shaders/ops/matmul/epilogue.wgsl if it stores final sums."""
    if not stages or "epilogue" not in dispatch.constants:
        return dispatch
    views, params = dict(dispatch.views), dict(dispatch.params)
    params["first_element"] = (views["out"].offset - out.offset) // F32.size
    for number, (node, operand, run) in enumerate(stages):
        params |= FORMULAS[node.op].params(node)
        if operand:
            views[f"operand{number}"], params[f"repeats{number}"] = operand, run
    formulas = tuple(FORMULAS[stage.node.op] for stage in stages)
    constants = {**dispatch.constants, **formulas[-1].constants(stages[-1].node, target), "epilogue": formulas}
    return replace(dispatch, views=views, params=params, constants=constants)
