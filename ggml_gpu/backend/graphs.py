"""Reading ggml's graphs into ours. Tensors are read as whole structs, as field by field is too slow for a token."""

import struct
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ggml_gpu.backend.arenas import Arenas
from ggml_gpu.bridge.ggml.abi import address_of, ffi, text_of
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.core.errors import UnsupportedError
from ggml_gpu.core.graph import Graph, Node
from ggml_gpu.core.types import BY_ID
from ggml_gpu.core.view import Memory, View

VIEW_OPS = frozenset({"none", "view", "reshape", "permute", "transpose"})
_OUTPUT, COMPUTE = 2, 16  # flags of a tensor
_WEIGHTS = 1  # a buffer's usage
_TENSOR = struct.Struct("<i4xQ4q4Qi64si10QQQQ64s16x")
_SOURCE_WORDS = slice(19, 29)


class Raw(NamedTuple):
    """A ggml_tensor. Pointers are integers."""

    type: int
    buffer: int
    ne: tuple[int, ...]
    nb: tuple[int, ...]
    op: int
    params: bytes
    flags: int
    sources: tuple[int, ...]
    view_source: int
    view_offset: int
    data: int
    name: bytes

    @staticmethod
    def at(address: int) -> "Raw":
        f = _TENSOR.unpack(_struct_at(address))
        return Raw(f[0], f[1], f[2:6], f[6:10], f[10], f[11], f[12], f[13:23], f[23], f[24], f[25], f[26])

    @property
    def label(self) -> str:
        return self.name.partition(b"\0")[0].decode(errors="backslashreplace")


@dataclass(frozen=True)
class ReadGraph:
    graph: Graph
    raw: list[Raw]  # for each node
    # Whether it has outputs and all are empty, as in every ubatch of a prompt but the last.
    silent: bool


def _struct_at(address: int) -> Any:
    return ffi.buffer(ffi.cast("char *", address), _TENSOR.size)


def _array(pointer: Any, count: int, dtype: type) -> Any:
    return np.frombuffer(ffi.buffer(pointer, count * np.dtype(dtype).itemsize), dtype)


def is_work(op: str, flags: int, ne: Iterable[int]) -> bool:
    return op not in VIEW_OPS and bool(flags & COMPUTE) and 0 not in ne


def is_remote(cgraph: Any) -> bool:
    """Whether ggml-rpc-server made this graph: it is whole, and yet lists no leaves."""
    return bool(cgraph.size and not cgraph.n_leafs)


def _use_counts(cgraph: Any) -> dict[int, int]:
    """How often each tensor is a source in the whole graph, of which this may be a part."""
    size = cgraph.visited.size
    if not size or not cgraph.use_counts:
        return {}
    slots = np.flatnonzero(np.unpackbits(_array(cgraph.visited.used, -(-size // 8), np.uint8), None, size, "little"))
    keys, counts = _array(cgraph.visited.keys, size, np.uint64), _array(cgraph.use_counts, size, np.int32)
    return dict(zip(keys[slots].tolist(), counts[slots].tolist(), strict=True))


def identity(cgraph: Any) -> bytes:
    """Equal for graphs that read the same: the bytes of the nodes, of their use counts, and of what they read."""
    addresses = _array(cgraph.nodes, cgraph.n_nodes, np.uint64)
    nodes = b"".join(map(_struct_at, addresses.tolist()))
    sources = np.frombuffer(nodes, np.uint64).reshape(len(addresses), -1)[:, _SOURCE_WORDS]
    outside = np.setdiff1d(sources[sources != 0], addresses).tolist()
    uses = np.array([*map(_use_counts(cgraph).get, addresses.tolist(), [0] * len(addresses))], np.int32)
    return b"".join([addresses.tobytes(), nodes, uses.tobytes(), *map(_struct_at, outside)])


class Reader:
    """Reads one graph, or one op that ggml asks about."""

    def __init__(self, library: Library, arenas: Arenas, remote: bool = False) -> None:
        self._library, self._arenas, self._remote = library, arenas, remote
        self._raw: dict[int, Raw] = {}
        self._views: dict[int, View] = {}

    def raw(self, address: int) -> Raw:
        if address not in self._raw:
            self._raw[address] = Raw.at(address)
        return self._raw[address]

    def op(self, address: int) -> str:
        return text_of(self._library.declared.ggml_op_desc(ffi.cast("tensor *", address))).lower()

    def node(self, address: int, op: str) -> Node:
        raw = self.raw(address)
        used = max((place + 1 for place, source in enumerate(raw.sources) if source), default=0)
        sources = tuple(self._view(source) if source else None for source in raw.sources[:used])
        return Node(op, self._view(address), sources, raw.params)

    def graph(self, cgraph: Any) -> ReadGraph:
        ops = {address: self.op(address) for address in map(address_of, cgraph.nodes[0 : cgraph.n_nodes])}
        work = [address for address, op in ops.items() if is_work(op, self.raw(address).flags, self.raw(address).ne)]
        for address in work:
            if arena := self._arenas.holding(self.raw(address).data):
                arena.changed = True
        nodes = [self.node(address, ops[address]) for address in work]
        outputs = [raw for raw in map(self.raw, ops) if raw.flags & _OUTPUT]
        silent = bool(outputs) and all(0 in raw.ne for raw in outputs)
        return ReadGraph(Graph(nodes, self._readers(cgraph, ops, work)), list(map(self.raw, work)), silent)

    def _readers(self, cgraph: Any, ops: dict[int, str], work: list[int]) -> dict[int, list[tuple[int, int]]]:
        indices = {address: index for index, address in enumerate(work)}
        uses = _use_counts(cgraph)
        users = defaultdict(list)
        for address in ops:
            for place, source in enumerate(self.raw(address).sources):
                if source:
                    users[source].append((address, place))

        def readers(address: int) -> list[tuple[int, int]] | None:
            """Through any views. None if the result may be needed outside, or is changed in place."""
            if self.raw(address).flags & _OUTPUT or not 0 < len(users[address]) == uses.get(address):
                return None
            found = []
            for user, place in users[address]:
                if ops[user] in VIEW_OPS and (further := readers(user)):
                    found += further
                elif user in indices and self.raw(user).view_source != (self.raw(address).view_source or address):
                    found.append((indices[user], place))
                else:
                    return None
            return sorted(found)

        own = (address for address in work if not self.raw(address).view_source)
        return {indices[address]: found for address in own if (found := readers(address))}

    def _view(self, address: int) -> View:
        if address not in self._views:
            raw = self.raw(address)
            if raw.type not in BY_ID:
                raise UnsupportedError(f"tensor {raw.label!r} has the unknown type {raw.type}")
            # A tensor that ggml only asks about, or one with no elements, may lie nowhere yet.
            arena = self._arenas.holding(raw.data)
            memory, offset = (arena.memory, raw.data - arena.base) if arena else (Memory(0), raw.view_offset)
            view = View(BY_ID[raw.type], raw.ne, raw.nb, memory, offset)
            if arena and self._holds_weights(raw, arena.changed):
                view = replace(view, weight=self._view(raw.view_source).weight if raw.view_source else view)
            self._views[address] = view
        return self._views[address]

    def _holds_weights(self, raw: Raw, changed: bool) -> bool:
        if self._remote:  # the protocol does not carry a buffer's usage
            return not changed
        return bool(raw.buffer and ffi.cast("struct buffer *", raw.buffer).usage == _WEIGHTS)
