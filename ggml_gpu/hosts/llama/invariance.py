"""Keeping a request's bits from depending on where llama.cpp puts its tokens, under the reference profiles.

Sums over tokens go by their place: a cell of the cache, or a row of the batch. Those are a request's own positions
only when it is alone in a cache that never wraps. So flash attention is given its keys sorted by position, and a mean
is taken of each sequence by itself. Any other such sum is refused unless its tokens lie as they would alone.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.backend.host import Admit
from ggml_gpu.backend.tensors import array_at, label_of, names_at, tensors_at
from ggml_gpu.bridge.ggml.abi import Pointer, address_of, ffi
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.core.errors import DeviceError, require
from ggml_gpu.core.types import I32
from ggml_gpu.cpu.profile import Profile
from ggml_gpu.hosts import rpc
from ggml_gpu.hosts.llama import cells, checkpoints

# llama.cpp's names. The scheduler's copy of a tensor has the name between two #.
_MASK, _CELLS, _POSITIONS, _MEAN = b"attn_inp_kq_mask", b"attn_inp_k_idxs", b"inp_pos", b"mean"
_SPARSE_PROMPT = b"msa_block_mask"  # MiniMax M3's, whose single token takes its keys by their scores
_KEYS = re.compile(r"cache_\w*k_l\d+")
_K, _MASK_SOURCE, _ROWS_SOURCE = 1, 3, 5  # flash attention's sources

_UNLIKE = "under profile invariant, this request would get other bits than it gets alone"
_APART = "give each request a whole cache of its own (llama-server: -np 4 --swa-full), and do not shift it"
_NO_FLASH = (
    f"{_UNLIKE}: its tokens do not lie at their own positions, and only plain flash attention can take them in "
    f"another order. Turn that on (-fa on, or flash_attn=True), or {_APART}"
)
_OTHER_GRAPH = f"{_UNLIKE}: llama.cpp builds another attention for this model's batches, so use a ubatch of 1"
_UNSEEN = (
    f"{_UNLIKE}: its tokens may not lie at their own positions, which cannot be seen over RPC or in this build of "
    f"libllama. Use a model with rope or position embeddings, {_APART}"
)


def admission(library: Library, profile: Profile) -> Admit:
    if not profile.reference:
        return _unchanged
    cells.listen()
    checkpoints.mend()
    return partial(_admit, library)


def _unchanged(cgraph: Pointer) -> "nullcontext[Pointer]":
    cells.layouts(invariant=False)
    return nullcontext(cgraph)


class _Inputs:
    """Finds the nodes of a graph that read one of llama.cpp's inputs."""

    def __init__(self, cgraph: Pointer) -> None:
        self._cgraph, self._addresses = cgraph, array_at(cgraph.nodes, cgraph.n_nodes, np.int64)
        self.nodes = tensors_at(self._addresses)
        sources = np.unique(self.nodes["src"])
        sources = sources[sources != 0]
        self._leaves = sources[tensors_at(sources)["op"] == 0]
        self._names = names_at(self._leaves)

    def readers(self, name: bytes) -> list[tuple[int, Pointer, Pointer]]:
        """The index of each, the node and the input."""
        copied = np.char.find(self._names, b"#" + name + b"#") >= 0
        named = self._leaves[copied | (self._names == name)]
        found = np.argwhere(np.isin(self.nodes["src"], named)).tolist() if len(named) else []
        return [(index, node := self._cgraph.nodes[index], node.src[place]) for index, place in found]

    def has_node(self, prefix: bytes) -> bool:
        return bool(np.char.startswith(names_at(self._addresses), prefix).any())

    def reading_cache(self, op: int, place: int) -> list[Pointer]:
        """The nodes of an op whose source at that place is a cache's keys, or a view or a copy of them."""
        indices = np.flatnonzero(self.nodes["op"] == op)
        names = names_at(self.nodes["src"][indices, place])
        cached = np.char.find(names, b"cache_") >= 0
        found = zip(indices[cached].tolist(), names[cached].tolist(), strict=True)
        return [self._cgraph.nodes[index] for index, name in found if _KEYS.search(name.decode(errors="replace"))]


@contextmanager
def _admit(library: Library, cgraph: Pointer) -> Iterator[Pointer]:
    layouts = () if rpc.is_remote(cgraph) else cells.layouts(invariant=True)
    if layouts and all(one.is_cached and one.as_alone and one.tokens == 1 for one in layouts):
        yield cgraph
        return
    inputs, flash = _Inputs(cgraph), library.op_number("flash_attn_ext")
    require(not inputs.has_node(_SPARSE_PROMPT), _OTHER_GRAPH)
    masked = [node for _, node, _ in inputs.readers(_MASK)]
    attentions = [node for node in masked if node.op == flash]
    caches = [one for one in layouts if one.is_cached]
    if readers := masked + inputs.reading_cache(flash, _K) + inputs.reading_cache(library.op_number("mul_mat"), 0):
        is_sortable = set(readers) <= set(attentions)
        require(all(one.as_alone or (is_sortable and one.is_sorted) for one in caches), _NO_FLASH)
        if not caches:
            _require_cells_at_positions(library, inputs, is_cached=True)
    elif inputs.nodes["src"][inputs.nodes["op"] == library.op_number("soft_max"), 1].any():  # an encoder's, masked
        require(all(one.as_alone for one in layouts if not one.is_cached), _NO_FLASH)
        if not layouts and inputs.readers(_POSITIONS):
            _require_cells_at_positions(library, inputs, is_cached=False)
    with ExitStack() as undo:
        changes: list[object] = []
        if reorderings := [one.reordering for one in layouts if one.reordering]:
            changes += _reorder(library, attentions, reorderings, undo)
        admitted = ffi.new("cgraph *", cgraph[0])
        if means := [(index, node) for index, node, mean in inputs.readers(_MEAN) if mean.ne[1] > 1]:
            changes += _separate_means(library, admitted, dict(means), undo)
        if changes and cgraph.uid:  # plans are kept by it
            admitted.uid = hash((cgraph.uid, *changes)) % (1 << 63) | 1 << 63
        yield admitted


def _read(library: Library, tensor: Pointer, dtype: type) -> NDArray[Any]:
    values = np.empty(library.declared.ggml_nbytes(tensor), np.uint8)
    library.declared.ggml_backend_tensor_get(tensor, ffi.from_buffer(values), 0, len(values))
    return values.view(dtype)


def _write(library: Library, tensor: Pointer, values: NDArray[Any]) -> None:
    library.declared.ggml_backend_tensor_set(tensor, ffi.from_buffer(np.ascontiguousarray(values)), 0, values.nbytes)


def _require_cells_at_positions(library: Library, inputs: _Inputs, is_cached: bool) -> None:
    """If every token is written to the cell of its position, the cache is as it would be alone."""
    readers, writes = inputs.readers(_POSITIONS), inputs.readers(_CELLS)
    require(readers and (writes or not is_cached), _UNSEEN)
    positions = _read(library, readers[0][2], np.int32)
    places = [np.arange(len(positions))] * (not is_cached)
    for listed, node in {listed: node for _, node, listed in writes}.items():
        places.append(_read(library, listed, np.int64) % (node.view_src or node).ne[1])
    require(all(np.array_equal(one, positions[: len(one)]) for one in places), _UNSEEN)


class _Lists(threading.local):
    """Tensors for the rows of an attention that has none, each on that attention's device."""

    def __init__(self) -> None:
        self._tensors: dict[tuple[Pointer, int], Pointer] = {}

    def get(self, library: Library, buffer_type: Pointer, number: int, shape: tuple[int, ...]) -> Pointer:
        lib, (streams, columns) = library.declared, shape
        tensor: Pointer = self._tensors.setdefault((buffer_type, number), ffi.new("tensor *", {"type": I32.id}))
        size = I32.size * columns * streams
        if not tensor.buffer or tensor.buffer.size < size:
            lib.ggml_backend_buffer_free(tensor.buffer)
            tensor.buffer = lib.ggml_backend_buft_alloc_buffer(buffer_type, 2 * size)
            if not tensor.buffer:
                raise DeviceError("there is no memory for the list of an attention's keys")
            tensor.data = lib.ggml_backend_buffer_get_base(tensor.buffer)
        tensor.ne, tensor.nb = (columns, streams, 1, 1), (I32.size, I32.size * columns, size, size)
        return tensor


_lists = _Lists()


def _reorder(
    library: Library, attentions: list[Pointer], reorderings: list[cells.Reordering], undo: ExitStack
) -> list[object]:
    """Overwrites the masks and the lists of rows. It gives what tells the lists that it had to add."""
    written, added = set(), []
    for node in attentions:
        keys = _KEYS.search(label_of(node.src[_K]))
        require(keys, _NO_FLASH)
        for number, one in enumerate(reorderings):
            if keys and keys[0] in one.layers:
                mask, rows = node.src[_MASK_SOURCE], node.src[_ROWS_SOURCE]
                require(tuple(mask.ne) == (one.mask.shape[2], one.mask.shape[1], 1, len(one.mask)), _NO_FLASH)
                if not rows:
                    rows = node.src[_ROWS_SOURCE] = _lists.get(library, mask.buffer.type, number, one.rows.shape)
                    undo.callback(node.src.__setitem__, _ROWS_SOURCE, ffi.NULL)
                    added.append((keys[0], address_of(rows.data)))
                for tensor, values in ((mask, one.mask), (rows, one.rows)):
                    if tensor not in written:
                        written.add(tensor)
                        _write(library, tensor, values)
    return list(added)


def _separate_means(library: Library, cgraph: Pointer, means: dict[int, Pointer], undo: ExitStack) -> list[object]:
    """A mean is a product with a column of weights for each sequence. Each gets one over just its own tokens."""
    nodes, kept, spans = [], [], []

    def part(tensor: Pointer, offset: int, length: int, rows: int) -> Pointer:
        kept.append(view := ffi.new("tensor *", tensor[0]))
        view.view_src, view.view_offs = tensor.view_src or tensor, tensor.view_offs + offset
        view.data, view.ne = ffi.cast("char *", tensor.data) + offset, (length, rows, 1, 1)
        return view

    for index in range(cgraph.n_nodes):
        if not (node := means.get(index)):
            nodes.append(cgraph.nodes[index])
            continue
        values, weights = node.src[0], node.src[1]
        for sequence, column in enumerate(_read(library, weights, np.float32).reshape(weights.ne[1], -1)):
            own = np.flatnonzero(column)
            start, count = int(own[0]), len(own)
            require(own[-1] - start < count, f"{_UNLIKE}: put each sequence's tokens side by side in the batch")
            nodes.append(product := part(node, sequence * node.nb[1], node.ne[0], 1))
            product.src[0] = part(values, 4 * start, count, values.ne[1])
            product.src[1] = part(weights, sequence * weights.nb[1] + 4 * start, count, 1)
            spans.append((start, count))
    kept.append(listed := ffi.new("tensor *[]", nodes))
    cgraph.nodes, cgraph.n_nodes = listed, len(nodes)
    undo.callback(kept.clear)  # until then, it keeps the structs
    return list(spans)
