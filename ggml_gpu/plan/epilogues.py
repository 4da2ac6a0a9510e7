"""Fusing a float product or a convolution with the biases, scales and activation that follow it.

The pass that stores the final sums applies them. ggml's conv_1d and conv_2d are im2col, mul_mat and cont:
these become one convolution, which never writes its patches.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ggml_gpu.core.dispatch import Plan
from ggml_gpu.core.errors import UnsupportedError
from ggml_gpu.core.graph import Node
from ggml_gpu.core.types import F16, F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.mul_mat import cpu_paths, takes_transform
from ggml_gpu.cpu.orders import LaneOrder
from ggml_gpu.ops.conv.patches import planes
from ggml_gpu.ops.conv.products import check_convolution, convolution, plan_convolution
from ggml_gpu.ops.conv.windows import im2col_patches
from ggml_gpu.ops.copy import copy_bits
from ggml_gpu.ops.matmul.epilogue import ACTIVATIONS, MAX_OPERANDS, Epilogue, Stage
from ggml_gpu.ops.matmul.plan import plan_product
from ggml_gpu.ops.target import Target
from ggml_gpu.plan.schedule import Fusion, Schedule, any_overlap


class _Sums(NamedTuple):
    nodes: list[int]  # that make them
    inputs: Sequence[View | None]
    plan: Callable[[View, Epilogue], Plan]  # into a view like the last node's result


def float_product(schedule: Schedule, index: int, target: Target) -> Iterator[Fusion]:
    node = schedule.nodes[index]
    sums = _lowered_convolution(schedule, index, target) if "im2col" in node.op else _product(node, index, target)
    if sums is None:
        return
    result, stages = schedule.nodes[sums.nodes[-1]].out, _stages(schedule, sums.nodes[-1], target)
    # The allocator may have given the later results the memory of an input, so fewer stages may do where all do not.
    for count in range(len(stages), -1, -1):
        members, taken = sums.nodes + list(stages)[:count], list(stages.values())[:count]
        out = schedule.nodes[members[-1]].out
        if len(members) > 1 and not any_overlap([out], [*sums.inputs, *(stage.operand for stage in taken)]):
            placed = replace(result, memory=out.memory, offset=out.offset)
            yield Fusion(members, sums.plan(placed, Epilogue(taken, out.offset, target.profile.libm)), members[-1:])


def _product(node: Node, index: int, target: Target) -> _Sums | None:
    if node.op == "mul_mat" and (node.source(0).type.block > 1 or takes_transform(node, target)):
        return None
    plan = plan_product if node.op == "mul_mat" else plan_convolution
    return _Sums([index], node.sources, lambda out, epilogue: plan(replace(node, out=out), target, epilogue))


def _lowered_convolution(schedule: Schedule, index: int, target: Target) -> _Sums | None:
    read = _read_as(schedule, index, schedule.nodes[index].out)
    if not read or (schedule.nodes[read[0]].op, read[1]) != ("mul_mat", 0):
        return None
    im2col, product = schedule.nodes[index], schedule.nodes[read[0]]
    patches, rows = im2col_patches(im2col), product.source(1)
    plain = product.source(0).ne == (patches.length, patches.pixels * patches.images, 1, 1) and rows.ne[2:] == (1, 1)
    if not (plain and rows.elements and rows.type in (F32, F16) and rows.contiguous):
        return None
    order = None if takes_transform(product, target) else cpu_paths(product.source(0), rows, target)[0].order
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
    swap = _read_as(schedule, read[0], summed.permuted(0, 2, 1, 3))
    swapping = [swap[0]] if swap and schedule.nodes[swap[0]].op == "cont" else []

    images = View.packed(patches.image.type, patches.view.ne[:1], patches.image.memory, patches.image.offset)

    def into(out: View, epilogue: Epilogue) -> Plan:
        as_summed = replace(summed, memory=out.memory, offset=out.offset).permuted(2, 0, 1, 3)
        source = patches
        # The image is dead after im2col, so ggml often puts the result there. A copy costs less than the patches.
        if images.overlaps(out):
            saved = View.packed(images.type, images.ne, scratch="saved images")
            yield from copy_bits(images, saved, target)
            source = replace(patches, image=replace(patches.image, memory=saved.memory, offset=0))
        yield from convolution(rows, source, planes(out, patches) if swapping else as_summed, lanes, target, epilogue)

    return _Sums([index, read[0], *swapping], [rows] if images.extent <= target.scratch_size else [rows, images], into)


def _read_as(schedule: Schedule, index: int, view: View) -> tuple[int, int] | None:
    """The one (node, source) that reads a result, if it takes this view's elements in order, in whatever shape."""
    read = schedule.sole_reader(index)
    return read if read and _walk(schedule.nodes[read[0]].source(read[1])) == _walk(view) else None


def _walk(view: View) -> tuple[int, list[tuple[int, int]]]:
    """What views of one memory share if they have the same elements in the same order."""
    axes: list[tuple[int, int]] = []
    for length, stride in zip(view.ne, view.nb, strict=True):
        if axes and math.prod(axes[-1]) == stride:
            axes[-1] = (axes[-1][0] * length, axes[-1][1])
        elif length > 1:
            axes.append((length, stride))
    return view.offset, axes


def _stages(schedule: Schedule, index: int, target: Target) -> dict[int, Stage]:
    """By node, in order."""
    stages: dict[int, Stage] = {}
    while read := _read_as(schedule, index, schedule.nodes[index].out):
        index, place = read
        node = schedule.nodes[index]
        if node.out.type != F32 or not node.out.contiguous or not 0 < node.out.elements < 1 << 32:
            break
        if node.op in ACTIVATIONS:
            return stages | {index: Stage(node)}
        if node.op not in ("add", "mul") or len(stages) == MAX_OPERANDS:
            break
        operand = node.source(1 - place)
        axes = [axis for axis, length in enumerate(operand.ne) if length > 1] or [0]
        # The result must not repeat, and the operand may do so only along the axes before and after its own.
        covers = operand.elements == 1 or operand.ne[axes[0] : axes[-1] + 1] == node.out.ne[axes[0] : axes[-1] + 1]
        whole = node.source(place).ne == node.out.ne
        if not (covers and whole and operand.contiguous and operand.extent <= target.hardware.binding_size):
            break
        flat = View.packed(operand.type, [operand.elements], operand.memory, operand.offset)
        stages[index] = Stage(node, flat, math.prod(node.out.ne[: axes[0]]))
    return stages
