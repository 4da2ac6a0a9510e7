"""Bringing together the products of one operand with several weights: Q, K and V, or gate and up.

They become one node, "mul_mats", at the place of the first. Its sources are the operand and then the weights.
The memory that ggml gave the later results may still be in use there, so all go to scratch, one after another.
"""

from collections.abc import Iterator
from dataclasses import replace

from ggml_gpu.core.graph import Graph, Node
from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View

OP = "mul_mats"
_MAX_SIBLINGS = 3
_MAX_COLUMNS = 11  # more take the tiled kernel, beside which a dispatch costs nothing
_REACH = 24  # nodes


def members(node: Node) -> Iterator[Node]:
    """The products that a node stands for."""
    if node.op != OP:
        yield node
        return
    b, offset = node.source(0), node.out.offset
    for a in filter(None, node.sources[1:]):
        out = View.packed(F32, (a.ne[1], b.ne[1]), node.out.memory, offset)
        yield Node("mul_mat", out, (a, b))
        offset += out.packed_size


def gather(graph: Graph) -> tuple[Graph, list[int | None]]:
    """The new graph, and for each of its nodes the old one whose result it stores."""
    nodes = list(graph.nodes)
    moved: dict[int, int] = {}  # to the first of their family
    busy_until = 0  # there is one scratch, which a family holds until its last reader
    for first in range(len(nodes)):
        family = _family(graph, nodes, first) if first >= busy_until else []
        if len(family) < 2:
            continue
        weights = [nodes[index].source(0) for index in family]
        b = nodes[first].source(1)
        out = View.packed(F32, (sum(a.ne[1] for a in weights), b.ne[1]), scratch="siblings")
        together = Node(OP, out, (b, *weights))
        for index, member in zip(family, members(together), strict=True):
            moved[index] = first
            for reader, place in graph.readers[index]:
                nodes[reader] = _reading(nodes[reader], place, nodes[index].out, member.out)
                busy_until = max(busy_until, reader + 1)
        nodes[first] = together

    kept = [index for index in range(len(nodes)) if moved.get(index, index) == index]
    new = {index: place for place, index in enumerate(kept)}
    readers = {
        new[index]: sorted({(new[moved[at]], 0) if at in moved else (new[at], place) for at, place in found})
        for index, found in graph.readers.items()
        if index not in moved
    }
    return Graph([nodes[index] for index in kept], readers), [None if index in moved else index for index in kept]


def _family(graph: Graph, nodes: list[Node], first: int) -> list[int]:
    """Those of one type are neighbours, so that they can share a dispatch."""

    def qualifies(index: int) -> bool:
        node = nodes[index]
        if node.op != "mul_mat" or index not in graph.readers or any(node.params[4:8]):  # which is a hint
            return False
        a, b = node.source(0), node.source(1)

        return bool(a.weight) and a.type.block > 1 and a.ne[1] % 4 == 0 and b.rows == b.ne[1] <= _MAX_COLUMNS

    if not qualifies(first):
        return []
    b, family = nodes[first].source(1), [first]
    for index in range(first + 1, min(first + _REACH, len(nodes))):
        if nodes[index - 1].out.overlaps(b):
            break
        if qualifies(index) and nodes[index].source(1) == b:
            family.append(index)
    return sorted(family[:_MAX_SIBLINGS], key=lambda index: nodes[index].source(0).type.id)


def _reading(node: Node, place: int, old: View, new: View) -> Node:
    source = node.source(place)
    sources = list(node.sources)
    sources[place] = replace(source, memory=new.memory, offset=new.offset + source.offset - old.offset)
    return replace(node, sources=tuple(sources))
