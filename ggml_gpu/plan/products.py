"""Fusing a quantized product with the nodes around it.

prologue  RMS_NORM and MUL, or a gated op, are worked out as the activations are quantized
siblings  products of one operand, such as Q, K and V, share that work, and those of one type share a dispatch
addend    a residual or a bias is added as each output is stored
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.mul_mat import takes_transform
from ggml_gpu.ops.matmul.blocks import BlockProducts
from ggml_gpu.ops.matmul.plan import parts_of
from ggml_gpu.ops.matmul.prologue import Prologue, gate_prologue, norm_prologue
from ggml_gpu.ops.target import Target
from ggml_gpu.plan.schedule import Fusion, Schedule, any_overlap

_MAX_SIBLINGS = 3


def quantized_products(schedule: Schedule, index: int, target: Target) -> Iterator[Fusion]:
    node = schedule.nodes[index]
    if node.source(0).type.block == 1 or takes_transform(node, target):
        return
    if len(family := _siblings(schedule, index, target)) > 1:
        yield from _with_prologue(schedule, _in_scratch(schedule, family), None, target)
    if adding := _addition(schedule, index):
        yield from _with_prologue(schedule, {index: schedule.nodes[adding.node].out}, adding, target)
    yield from _with_prologue(schedule, {index: node.out}, None, target)


class _Addition(NamedTuple):
    node: int
    addend: View


def _with_prologue(
    schedule: Schedule, outs: Mapping[int, View], addition: _Addition | None, target: Target
) -> Iterator[Fusion]:
    """The products that put their results in `outs`: with their operand's prologue, if it has one, and without."""
    nodes = [replace(schedule.nodes[index], out=out) for index, out in outs.items()]
    products = BlockProducts([part for node in nodes for part in parts_of(node, target)], target)
    if addition and not products.takes_addend(nodes[0].out):
        return
    members, addend = ([*outs, addition.node], addition.addend) if addition else ([*outs], None)
    stored, redirected = ([], outs) if len(outs) > 1 else (members[-1:], {})
    before, prologue = _prologue(schedule, list(outs), target)
    if prologue and products.takes_prologue(nodes[0].source(1)):
        yield Fusion(before + members, products.plan(prologue, addend), stored, redirected)
    yield Fusion(members, products.plan(None, addend), stored, redirected)


def _prologue(schedule: Schedule, products: list[int], target: Target) -> tuple[list[int], Prologue | None]:
    """The nodes that make the operand of these products and of nothing else."""
    last = schedule.producer(products[0], 1)
    if last is None or not schedule.is_read_only_by(last, [(index, 1) for index in products]):
        return [], None
    node, first = schedule.nodes[last], schedule.producer(last, 0)
    if node.op != "mul":
        return [last], gate_prologue(node, target)
    if first is None or schedule.nodes[first].op != "rms_norm" or not schedule.is_read_only_by(first, [(last, 0)]):
        return [], None
    return [first, last], norm_prologue(schedule.nodes[first], node.source(1), target)


def _siblings(schedule: Schedule, first: int, target: Target) -> list[int]:
    """Those of one type are made neighbours, so that they can share a dispatch."""
    b = schedule.nodes[first].source(1)

    def qualifies(index: int) -> bool:
        node = schedule.nodes[index]
        a = node.source(0)
        suits = a.weight and a.type.block > 1 and a.ne[1] % 4 == 0 and node.out.elements
        return bool(suits and node.source(1) == b and schedule.readers(index)) and not takes_transform(node, target)

    # More columns take the tiled kernel, beside which a dispatch costs nothing.
    if not (b.rows == b.ne[1] < target.tuning.min_tiled_columns and qualifies(first)):
        return []
    same = (
        at for at in schedule.nearby(first, "mul_mat", 1) if schedule.producer(at, 1) == schedule.producer(first, 1)
    )
    family = [first, *filter(qualifies, same)][:_MAX_SIBLINGS]
    # Only its address tells an operand that is needed outside the graph from a later one in the same place.
    family = [at for at in family if not any_overlap([b], [node.out for node in schedule.nodes[first:at]])]
    return sorted(family, key=lambda index: schedule.nodes[index].source(0).type.id)


def _in_scratch(schedule: Schedule, family: list[int]) -> dict[int, View]:
    """The memory that ggml gave the later results may still be in use, so all go to scratch, one after another."""
    outs, offset = {}, 0
    for index in family:
        outs[index] = View.packed(F32, schedule.nodes[index].out.ne, offset=offset, scratch="siblings")
        offset += outs[index].packed_size
    return outs


def _addition(schedule: Schedule, index: int) -> _Addition | None:
    read = schedule.sole_reader(index)
    if not read or schedule.nodes[read[0]].op != "add" or not schedule.is_read_only_by(index, [read]):
        return None
    product, add = schedule.nodes[index], schedule.nodes[read[0]]
    addend, out = add.source(1 - read[1]), add.out
    if not (addend.type == out.type == F32 and out.ne == product.out.ne and out.contiguous and addend.contiguous):
        return None
    if addend.ne != out.ne:
        if addend.ne != (out.ne[0], 1, 1, 1):
            return None
        addend = replace(addend, nb=(F32.size, 0, 0, 0))
    clobbers = any_overlap([out], [product.source(0), None if addend == out else addend])
    return None if clobbers else _Addition(read[0], addend)
