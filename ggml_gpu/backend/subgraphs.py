"""Cutting a graph into subgraphs that are alike in every layer, and describing each without its addresses.

A subgraph's operands that overlap form a region, which is moved as a whole. The planner is given a memory for each
region, and so sees just the overlaps and alignments that there are. It is given nothing but the subgraph's structure,
so one plan is right for every subgraph that has that structure.
"""

import struct
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.backend.arenas import OFFSET_BITS, Arena, Arenas
from ggml_gpu.backend.flow import Flow, among
from ggml_gpu.backend.tensors import Integers, tensors_at, type_numbered
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.core.dispatch import ALIGNMENT
from ggml_gpu.core.graph import Graph, Node
from ggml_gpu.core.types import BY_ID, F32
from ggml_gpu.core.view import Memory, View
from ggml_gpu.cpu.extra_buffers import PRODUCTS

_NODE = np.dtype([("op", "i4"), ("params", "i4", 16)])
_OPERAND = np.dtype(
    [
        ("position", "i2"),  # as in Flow
        ("type", "i2"),
        ("region", "i4"),
        ("producer", "i8"),  # the node whose result it reads, if nothing outside the subgraph needs that; or -1
        ("ne", "i8", 4),
        ("nb", "i8", 4),
        ("offset", "i8"),
        ("weight_offset", "i8"),  # that of the model's weight which it is or views, or -1
        ("weight_ne", "i8", 4),
    ]
)
_OPERAND_FIELDS = struct.Struct("<2hiq4q4qqq4q")
# By type. An unknown one is refused when its subgraph is planned.
_BLOCKS, _SIZES = np.array([(BY_ID[id].block, BY_ID[id].size) if id in BY_ID else (1, 1) for id in range(256)]).T


class Structure(NamedTuple):
    """A subgraph, as a graph on the memories that stand for its regions."""

    graph: Graph
    regions: list[Memory]

    @staticmethod
    def of(subgraph: "Subgraph", library: Library) -> "Structure":
        node_bytes, operand_bytes = subgraph.description
        regions = [Memory(0) for _ in subgraph.addresses]
        views: list[list[View | None]] = []
        readers: dict[int, list[tuple[int, int]]] = {}
        for fields in _OPERAND_FIELDS.iter_unpack(operand_bytes):
            position, number, region, producer = fields[:4]
            type, memory, weight_offset = type_numbered(number), regions[region], fields[13]
            weight = View.packed(type, fields[14:], memory, weight_offset) if weight_offset >= 0 else None
            if position == 0:
                views.append([])
            views[-1] += [None] * (position - len(views[-1]))
            views[-1].append(View(type, fields[4:8], fields[8:12], memory, fields[12], weight))
            if producer >= 0:
                readers.setdefault(producer, []).append((len(views) - 1, position - 1))
        nodes = []
        for (op, params), (out, *sources) in zip(struct.iter_unpack("<i64s", node_bytes), views, strict=True):
            assert out
            nodes.append(Node(library.op_name(op, params), out, tuple(sources), params))
        return Structure(Graph(nodes, readers), regions)


@dataclass(slots=True)
class Subgraph:
    description: tuple[bytes, bytes]  # of its structure: its nodes and its operands
    nodes: range  # of the Flow
    addresses: tuple[int, ...]  # of its regions


class Subgraphs:
    def __init__(self, flow: Flow, library: Library, arenas: Arenas, remote: bool) -> None:
        self.all: list[Subgraph] = []
        self.memories: set[Memory] = set()  # of the arenas that the graph uses
        self.repack = False  # whether the CPU's extra buffer types were offered the operands that are marked as weights
        if not len(flow.ops):
            return
        operands, is_result = flow.operands, flow.position == 0

        # An operand that lies in no arena has no elements. It is put in arena 0, which stands for none.
        live = [None, *arenas.by_number.values()]
        numbers = np.array([0, *arenas.by_number])
        arena = np.searchsorted(numbers, operands["data"] >> OFFSET_BITS, "right") - 1
        data = np.where(arena, operands["data"], 0)
        for index in np.flatnonzero(np.bincount(arena[is_result])):
            if written := live[index]:
                written.changed = True
        self.memories = {used.memory for index in np.flatnonzero(np.bincount(arena)) if (used := live[index])}
        is_weight = np.array([bool(one and one.holds_weights(remote)) for one in live])[arena]
        offered = is_weight & _offered(flow, library, live, arena, remote)
        if offered.any():
            is_weight, self.repack = offered, True
        is_kept = ~np.array([not one or one.is_transient(remote) for one in live])[arena[is_result]]

        multiplied = (flow.position == 1) & (flow.ops == library.op_number("mul_mat"))[flow.node]
        is_view = operands["view_src"] != 0
        starts = _starts(flow, library, multiplied & is_view & ~is_weight & (flow.producer < 0))
        first_nodes, of_node = np.flatnonzero(starts), np.cumsum(starts) - 1
        subgraph = of_node[flow.node]
        first_operands = np.flatnonzero(is_result)[first_nodes]

        table = np.zeros(len(operands), _OPERAND)
        table["position"] = flow.position
        for name in ("type", "ne", "nb"):
            table[name] = operands[name]
        table["producer"] = _private_producers(flow, is_kept, of_node, first_nodes[subgraph])

        low, high = data.copy(), data + _extents(operands)
        self._results = low[is_result], high[is_result]
        table["weight_ne"][is_weight] = operands["ne"][is_weight]
        if (viewing := is_weight & is_view).any():
            whole = tensors_at(operands["view_src"][viewing])
            table["weight_ne"][viewing], low[viewing] = whole["ne"], whole["data"]
        # One dispatch may bind several of a subgraph's matrices as one view, so they keep their distances.
        group = subgraph * len(live) + arena
        matrices = is_weight & multiplied
        ends = np.zeros(len(first_nodes) * len(live), np.int64)
        np.maximum.at(ends, group[matrices], high[matrices])
        high[matrices] = ends[group[matrices]]

        apart = (group - numbers[arena]) << OFFSET_BITS  # gives each subgraph addresses of its own
        region, lowest = _regions(low + apart, high + apart)
        bases = low[lowest] // ALIGNMENT * ALIGNMENT
        first_regions = region[first_operands]
        table["region"] = region - first_regions[subgraph]
        table["offset"] = data - bases[region]
        table["weight_offset"] = np.where(is_weight, low - bases[region], -1)

        heads = np.empty(len(flow.ops), _NODE)
        heads["op"], heads["params"] = flow.ops, flow.params
        node_bytes, operand_bytes, addresses = heads.tobytes(), table.tobytes(), bases.tolist()
        bounds = np.column_stack([first_nodes, first_operands * _OPERAND.itemsize, first_regions]).tolist()
        for (node, at, first), (stop, end, last) in pairwise([*bounds, (len(heads), table.nbytes, len(bases))]):
            description = node_bytes[node * _NODE.itemsize : stop * _NODE.itemsize], operand_bytes[at:end]
            self.all.append(Subgraph(description, range(node, stop), tuple(addresses[first:last])))

    def first_writer(self, start: int, stop: int) -> int:
        """The first node whose result has any of these addresses, or the count of nodes."""
        low, high = self._results
        return int(np.append((low < stop) & (start < high), True).argmax())


def _offered(
    flow: Flow, library: Library, live: list[Arena | None], arena: Integers, remote: bool
) -> NDArray[np.bool_]:
    """Whether each operand, if it is a weight, would have been offered to the CPU's extra buffer types."""
    offered, operands = np.zeros(len(arena), bool), flow.operands
    for index, one in enumerate(live):
        if one and (one.weights.of_a_model if remote else one.weights.offered):
            weights, inside, starts = one.weights, arena == index, operands["data"] - operands["view_offs"]
            if not (weights.probed or remote):  # those types serve no op but a product
                multiplied = (flow.position == 1) & among(flow.ops, map(library.op_number, PRODUCTS))[flow.node]
                weights.plain.update(starts[inside & ~multiplied & (operands["type"] != F32.id)].tolist())
            offered |= inside & ~among(starts, weights.plain) if weights.plain else inside
    return offered


def _starts(flow: Flow, library: Library, cached: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether each node starts a subgraph. No fusion crosses these cuts, so they lie where none would.

    They are around attention, which alone depends on the cache's length, and after each fork of the residual stream.
    `cached` marks the first operands of products that view the KV cache.
    """
    attends = among(flow.ops, map(library.op_number, ("flash_attn_ext", "soft_max")))
    attends[flow.node[cached]] = True
    # A fork has several readers. One is the ADD that joins it again, or in the last layer a GET_ROWS before that.
    count, reads = len(flow.ops), flow.producer >= 0
    producers = flow.producer[reads]
    joined = producers[among(flow.ops, map(library.op_number, ("add", "get_rows")))[flow.node[reads]]]
    forks = (np.bincount(producers, minlength=count) > 1) & (np.bincount(joined, minlength=count) > 0)
    return np.append(True, forks[:-1] | (attends[:-1] != attends[1:]))


def _private_producers(
    flow: Flow, is_kept: NDArray[np.bool_], subgraph_of_node: Integers, first_node: Integers
) -> Integers:
    escapes = np.append(flow.escapes | is_kept, True)
    escapes[flow.producer[subgraph_of_node[flow.producer] != subgraph_of_node[flow.node]]] = True
    return np.where(escapes[flow.producer], -1, flow.producer - first_node)


def _extents(tensors: NDArray[np.void]) -> Integers:
    """As View.extent."""
    (ne0, ne1, ne2, ne3), (nb0, nb1, nb2, nb3), type = tensors["ne"].T, tensors["nb"].T, tensors["type"]
    extents = _SIZES[type] + (ne0 // _BLOCKS[type] - 1) * nb0 + (ne1 - 1) * nb1 + (ne2 - 1) * nb2 + (ne3 - 1) * nb3
    return np.where(ne0 * ne1 * ne2 * ne3, extents, 0)


def _regions(low: Integers, high: Integers) -> tuple[Integers, Integers]:
    """Joins the ranges that overlap. It gives each one's region, and each region's lowest range.

    Regions are numbered as they first appear, so their order in memory makes no difference.
    """
    order = np.argsort(low)
    opens = np.append(True, low[order[1:]] >= np.maximum.accumulate(high[order])[:-1])
    openers = np.flatnonzero(opens)
    by_appearance = np.argsort(np.minimum.reduceat(order, openers))
    numbers, region = np.empty_like(openers), np.empty_like(order)
    numbers[by_appearance] = np.arange(len(openers))
    region[order] = numbers[np.cumsum(opens) - 1]
    return region, order[openers[by_appearance]]
