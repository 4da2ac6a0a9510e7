"""The data flow of one of ggml's graphs, as arrays. A model has a thousand nodes, too many to visit in Python."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.backend.tensors import COMPUTE, OUTPUT, VIEW_OPS, tensors_at
from ggml_gpu.bridge.ggml.abi import Pointer, ffi
from ggml_gpu.bridge.ggml.library import Library

Integers = NDArray[np.int64]


class Flow:
    """Its nodes are those that compute, in order. An operand is a node's result or one of its sources."""

    def __init__(self, cgraph: Pointer, library: Library) -> None:
        listed = _array(cgraph.nodes, cgraph.n_nodes, np.int64)
        tensors = tensors_at(listed)
        is_view = among(tensors["op"], map(library.op_number, VIEW_OPS))
        filled = tensors["ne"].all(axis=1)
        is_work = ~is_view & (tensors["flags"] & COMPUTE != 0) & filled
        outputs = tensors["flags"] & OUTPUT != 0
        # Whether it has outputs and all are empty, as in every ubatch of a prompt but the last.
        self.silent = bool(outputs.any() and not (outputs & filled).any())

        self.addresses: Integers = listed[is_work]
        self.ops: Integers = tensors["op"][is_work]
        self.params: Integers = tensors["op_params"][is_work]
        pointers = np.column_stack([self.addresses, tensors["src"][is_work]])
        # For each operand, its node, and 0 for the result or else 1 more than its place among the sources.
        self.node, self.position = np.nonzero(pointers)
        own = pointers[self.node, self.position]
        self.operands = tensors_at(own)

        # Indices here are into the list, whose length stands for a tensor that is not in it.
        index_of, outside = _finder(listed), len(listed)
        viewed = self.operands["view_src"]
        roots = index_of(np.where(viewed, viewed, own))
        users, places = np.nonzero(tensors["src"])
        used = index_of(tensors["src"][users, places])
        uses = np.bincount(used, minlength=outside + 1)[:-1]
        in_place = (tensors["view_src"] != 0) & ~is_view
        escapes = np.append(outputs | in_place | (uses == 0) | (uses != _use_counts(cgraph, index_of, outside)), True)
        escapes[used[~(is_view | is_work)[users]]] = True
        escapes[index_of(tensors["view_src"][escapes[:-1]])] = True  # a view's fate is that of what it views
        escapes[roots[index_of(own) == outside]] = True

        numbers = np.append(np.where(is_work, np.cumsum(is_work) - 1, -1), -1)
        # For each source, the node whose result it is or views, or -1.
        self.producer: Integers = np.where(self.position, numbers[roots], -1)
        # For each node, whether its result is needed outside this graph, or is changed in place.
        self.escapes: NDArray[np.bool_] = escapes[:-1][is_work]


def among(values: Integers, wanted: Iterable[int]) -> NDArray[np.bool_]:
    """As np.isin, which takes long to start."""
    return np.asarray(np.logical_or.reduce([values == one for one in wanted]))


def _array(pointer: Pointer, count: int, dtype: type) -> NDArray[Any]:
    return np.frombuffer(ffi.buffer(pointer, count * np.dtype(dtype).itemsize), dtype)


def _finder(listed: Integers) -> Callable[[Integers], Integers]:
    order = np.append(np.argsort(listed), len(listed))
    ascending = np.append(listed[order[:-1]], -1)

    def index_of(addresses: Integers) -> Integers:
        found = np.searchsorted(ascending[:-1], addresses)
        return np.where(ascending[found] == addresses, order[found], len(listed))

    return index_of


def _use_counts(cgraph: Pointer, index_of: Callable[[Integers], Integers], length: int) -> Integers:
    """How often each listed tensor is a source in the whole graph, of which this may be a part."""
    counts, size = np.zeros(length + 1, np.int64), cgraph.visited.size
    if size and cgraph.use_counts:
        taken = np.unpackbits(_array(cgraph.visited.used, -(-size // 8), np.uint8), None, size, "little").view(bool)
        slots = np.flatnonzero(taken)
        counts[index_of(_array(cgraph.visited.keys, size, np.int64)[slots])] = _array(
            cgraph.use_counts, size, np.int32
        )[slots]
    return counts[:-1]
