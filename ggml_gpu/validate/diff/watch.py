"""Seeing each node of llama.cpp's graphs: who it is, and which of its values are defined."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.backend.tensors import is_work
from ggml_gpu.bridge.ggml.abi import Pointer, address_of, ffi, text_of
from ggml_gpu.bridge.ggml.callbacks import callback
from ggml_gpu.core.graph import Node
from ggml_gpu.core.types import F16, F32
from ggml_gpu.core.view import View
from ggml_gpu.hosts.llama.model import Context, Model, Settings
from ggml_gpu.validate.paths import node_of

# ggml numbers the nodes that have no name, and adds to a name for each view and for each copy to another device.
_NOT_OF_A_NAME = re.compile(r"^node_\d+| \(.*|^[^#]*#|#\d+$")
_LAYER = re.compile(r"(?:-|_l)(\d+)$|^blk\.(\d+)\.")
_KEYS = re.compile(r"cache_k_l\d+")
_APPLY_MASKS = ("soft_max", "flash_attn_ext")
_COMPUTE = 2  # a buffer's usage


class Identity(NamedTuple):
    """The same for a node in graphs of any shape."""

    layer: int | None
    name: str
    op: str
    sources: tuple[str, ...]  # their names, for a node that has none
    occurrence: int


@dataclass
class Seen:
    """A node in one ubatch."""

    identity: Identity
    name: str  # its own, or else that of a view of it
    node: Node
    place: int  # in the graph
    ne: tuple[int, ...]  # of its values: for a write to the cache, the rows written
    tokens: range  # the positions that it has values for
    axis: int | None  # along which the tokens lie
    by_cell: bool  # whether its rows run over the cache's cells, of which a token sees those up to its own
    masked: bool  # whether -inf is a mask's
    buffer: str


class Values:
    """A copy of a node's values in NumPy's order: numbers, or the bytes of blocks."""

    def __init__(self, lib: Any, tensor: Pointer, view: View, rows: NDArray[Any] | None = None) -> None:
        self._lib, self._tensor, self._offset = lib, tensor, 0
        self._rows: Any = slice(None)
        if rows is not None:
            first = int(rows.min())
            view, self._rows = view.slice(1, first, int(rows.max()) + 1), rows - first
            self._offset = first * view.nb[1]
        self._extent = np.empty(view.extent, np.uint8)
        lib.ggml_backend_tensor_get(tensor, ffi.from_buffer(self._extent), self._offset, view.extent)
        dtype = np.dtype(view.type.dtype or f"V{view.type.size}")
        self._whole: NDArray[Any] = np.ndarray(view.blocks[::-1], dtype, self._extent, strides=view.nb[::-1])
        self.array = self._whole[:, :, self._rows]

    def store(self) -> None:
        """Puts `array` in the node's place, for the nodes that follow."""
        self._whole[:, :, self._rows] = self.array
        self._lib.ggml_backend_tensor_set(self._tensor, ffi.from_buffer(self._extent), self._offset, self._extent.size)


Listener = Callable[[Seen, Values], object]


class Watcher:
    """A context that computes node by node. Close `context` after use."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self._lib = model.lib
        self._failures: list[BaseException] = []
        self._single: dict[Identity, tuple[int, ...]] = {}
        self.context = Context(model, settings, callback("eval_callback", self._hear, False, self._failures.append))

    def learn_shapes(self, token: int) -> None:
        """A graph does not say where its tokens lie. That is the axis which is longer than for one token."""
        self.read([token], 0, lambda seen, values: self._single.update({seen.identity: seen.ne}))
        self._lib.llama_memory_clear(self.context.memory, True)

    def read(self, tokens: Sequence[int], position: int, listener: Listener) -> NDArray[np.float32]:
        """Computes one ubatch, and gives its logits."""
        self._graph, self._listener = _Graph(range(position, position + len(tokens)), self._single), listener
        self._pending: tuple[int, Seen, Values] | None = None
        logits = self.context.decode(tokens) if position else self.context.start(tokens)
        if self._failures:
            raise self._failures[0]
        self._hand_over()
        return logits

    def _hear(self, tensor: Pointer, ask: bool, _: Pointer) -> bool:
        if self._failures:
            return False
        if not ask:
            node = node_of(tensor)
            rows = None
            if node.op == "set_rows" and _name(tensor).startswith("cache_") and node.out.ne[2:] == (1, 1):
                rows = Values(self._lib, tensor.src[1], node.source(1)).array.reshape(-1)
            values = Values(self._lib, tensor, node.out, rows)
            seen = self._graph.add(tensor, node, values, text_of(self._lib.ggml_backend_buft_name(tensor.buffer.type)))
            self._pending = address_of(tensor), seen, values
            return True
        op = text_of(self._lib.ggml_op_desc(tensor)).lower()
        # A node waits for the next to be announced, which may be the view that names it, as with attention.
        if self._pending and op == "reshape" and address_of(tensor.view_src) == self._pending[0]:
            seen = self._pending[1]
            seen.name = seen.identity.name or _name(tensor) or seen.name
        self._hand_over()
        return is_work(op, tensor.flags, tensor.ne)

    def _hand_over(self) -> None:
        if self._pending:
            (_, seen, values), self._pending = self._pending, None
            self._listener(seen, values)


def _name(tensor: Pointer) -> str:
    return _NOT_OF_A_NAME.sub("", text_of(tensor.name))


class _Graph:
    """What follows from the nodes of one ubatch so far."""

    def __init__(self, tokens: range, single: dict[Identity, tuple[int, ...]]) -> None:
        self._tokens, self._single = tokens, single
        self._counts: Counter[Identity] = Counter()
        self._nodes: dict[int, Seen] = {}
        self._only_last = False  # llama.cpp drops the other tokens before the last layer's end

    def add(self, tensor: Pointer, node: Node, values: Values, buffer: str) -> Seen:
        ne = (node.out.ne[0], *values.array.shape[2::-1])
        sources = [source.view_src or source for source in tensor.src if source]
        names, earlier = [*map(_name, sources)], [self._nodes.get(address_of(source)) for source in sources]
        identity = self._identify(tensor, node.op, earlier)
        self._only_last |= "out_ids" in names
        count, single = len(self._tokens), self._single.get(identity)
        axis = next((at for at in (3, 2, 1, 0) if single and count > 1 and ne[at] == count * single[at]), None)
        tokens = self._tokens[-1:] if axis is None and self._only_last else self._tokens

        by_cell = node.op == "mul_mat" and bool(_KEYS.fullmatch(names[0]))
        if sources and ne == node.source(0).ne and node.op != "mul_mat":
            by_cell = "kq_mask" in names[0] or bool(earlier[0] and earlier[0].by_cell)
        by_cell &= bool(node.out.type.dtype) and (bool(axis) or count == 1)
        masked = node.op in ("fill", "diag_mask_inf") or any(map(_is_float_input, sources))
        masked |= any(source and source.masked for source in earlier)
        masked = masked and node.op not in _APPLY_MASKS and _may_hold_minus_infinity(values.array)

        name = identity.name or text_of(tensor.name).strip()
        seen = Seen(identity, name, node, self._counts.total(), ne, tokens, axis, by_cell, masked, buffer)
        self._nodes[address_of(tensor.view_src or tensor)] = seen
        return seen

    def _identify(self, tensor: Pointer, op: str, earlier: list[Seen | None]) -> Identity:
        """A node with no name goes by its sources, as its place in the graph may change from ubatch to ubatch."""
        name = _name(tensor)
        sources = () if name else tuple(_name(source) for source in tensor.src if source)
        layers = [int(found[1] or found[2]) for found in map(_LAYER.search, (name, *sources)) if found]
        layers += [seen.identity.layer for seen in earlier if seen and seen.identity.layer is not None and not name]
        identity = Identity(max(layers, default=None), name, op, sources, 0)
        self._counts[identity] += 1
        return identity._replace(occurrence=self._counts[identity] - 1)


def _is_float_input(tensor: Pointer) -> bool:
    """llama.cpp's masks are such, and not all of them have a name."""
    return bool(not tensor.op and tensor.buffer.usage == _COMPUTE and tensor.type in (F16.id, F32.id))


def _may_hold_minus_infinity(array: NDArray[Any]) -> bool:
    return array.dtype.kind != "f" or bool(np.isneginf(array).any())
