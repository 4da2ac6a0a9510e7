"""The data flow of one of ggml's graphs, as arrays. A model has a thousand nodes, too many to visit in Python."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.backend.tensors import Integers, array_at, tensors_at, use_counts
from ggml_gpu.bridge.ggml.abi import Pointer
from ggml_gpu.bridge.ggml.library import COMPUTE, OUTPUT, VIEW_OPS, Library


class _Edges(NamedTuple):
    """What follows from which tensors a graph has and how they are joined, whatever their shapes."""

    addresses: Integers  # of the operands
    views: bytes  # what each of those views
    node: Integers
    position: Integers
    producer: Integers
    escapes: NDArray[np.bool_]


class Flow:
    """Its nodes are those that compute, in order. An operand is a node's result or one of its sources.

    A program builds its graphs at the same addresses, so the edges are often those of the `previous` one.
    """

    def __init__(self, cgraph: Pointer, library: Library, previous: "Flow | None" = None) -> None:
        listed = array_at(cgraph.nodes, cgraph.n_nodes, np.int64)
        tensors = tensors_at(listed)
        is_view = among(tensors["op"], map(library.op_number, VIEW_OPS))
        filled = math.prod(tensors["ne"].T) != 0
        is_work = ~is_view & (tensors["flags"] & COMPUTE != 0) & filled
        outputs = tensors["flags"] & OUTPUT != 0
        # Whether it has outputs and all are empty, as in every ubatch of a prompt but the last.
        self.silent = bool(outputs.any() and not (outputs & filled).any())
        self.addresses: Integers = listed[is_work]
        self.ops: Integers = tensors["op"][is_work]
        self.params: Integers = tensors["op_params"][is_work]

        joins = listed, tensors["src"], tensors["view_src"], is_view, is_work, outputs, *use_counts(cgraph)
        self._joins: list[bytes] = [array.tobytes() for array in joins]
        edges = previous._edges if previous and previous._joins == self._joins else None
        if edges:
            self.operands = tensors_at(edges.addresses)
        if not edges or edges.views != self.operands["view_src"].tobytes():
            edges, self.operands = _find_edges(*joins)
        self._edges: _Edges = edges
        # For each operand, its node, and 0 for the result or else 1 more than its place among the sources.
        self.node, self.position = edges.node, edges.position
        self.producer = edges.producer  # for each source, the node whose result it is or views, or -1
        # Whether a node's result is needed outside this graph, or is changed in place.
        self.escapes = edges.escapes if cgraph.uid else edges.escapes | self._watched(cgraph)

    def _watched(self, cgraph: Pointer) -> NDArray[np.bool_]:
        """The scheduler gives no number to the slices that it cuts for an eval callback, which may read any of them.

        Over RPC a slice looks like a whole graph. There a callback can read the last node and its sources.
        """
        watched = np.full(len(self.ops) + 1, not cgraph.size)
        watched[self.producer[self.node == len(self.ops) - 1]] = True
        return watched[:-1]


def _find_edges(
    listed: Integers,
    sources: Integers,
    viewed: Integers,
    is_view: NDArray[np.bool_],
    is_work: NDArray[np.bool_],
    outputs: NDArray[np.bool_],
    counted: Integers,
    counts: Integers,
) -> tuple[_Edges, NDArray[np.void]]:
    """With the operands. Indices here are into the list, whose length stands for a tensor that is not in it."""
    index_of, outside = _finder(listed), len(listed)
    pointers = np.column_stack([listed, sources])
    user, position = np.nonzero(pointers)
    addresses = pointers[user, position]
    used, of_work = index_of(addresses), is_work[user]
    operands = tensors_at(addresses[of_work])
    own = used[of_work]
    roots = np.where(operands["view_src"], index_of(operands["view_src"]), own)

    uses, all_uses = np.bincount(used, minlength=outside + 1) - 1, np.zeros(outside + 1, np.int64)
    all_uses[index_of(counted)] = counts
    escapes = np.append(outputs | ((viewed != 0) & ~is_view), True) | (uses == 0) | (uses != all_uses)
    escapes[used[~(of_work | is_view[user])]] = True
    escapes[index_of(viewed[escapes[:-1]])] = True  # what escapes takes what it views with it
    escapes[roots[own == outside]] = True

    numbers = np.append(np.where(is_work, np.cumsum(is_work) - 1, -1), -1)
    node, position, views = numbers[user[of_work]], position[of_work], operands["view_src"].tobytes()
    producer = np.where(position, numbers[roots], -1)
    return _Edges(addresses[of_work], views, node, position, producer, escapes[:-1][is_work]), operands


def among(values: Integers, wanted: Iterable[int]) -> NDArray[np.bool_]:
    """As np.isin, which takes long to start."""
    return np.asarray(np.logical_or.reduce([values == one for one in wanted]))


def _finder(listed: Integers) -> Callable[[Integers], Integers]:
    order = np.append(np.argsort(listed), len(listed))
    ascending = np.append(listed[order[:-1]], -1)

    def index_of(addresses: Integers) -> Integers:
        found = np.searchsorted(ascending[:-1], addresses)
        return np.where(ascending[found] == addresses, order[found], len(listed))

    return index_of
