"""Keeping a request's bits from depending on where llama.cpp puts its tokens, under the reference profiles.

Sums over tokens go by their place: a cell of the cache, or a row of the batch. Those are a request's own positions
only when it is alone in a cache that never wraps. So flash attention is given its keys sorted by position, and a mean
is taken of each sequence by itself. Any other such sum is refused unless its tokens lie as they would alone.
"""

import threading
from collections.abc import Callable, Collection
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.backend.recent import Recent
from ggml_gpu.backend.tensors import values_of
from ggml_gpu.bridge.ggml.abi import Pointer, address_of, ffi
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.core.errors import DeviceError, require
from ggml_gpu.core.types import I32
from ggml_gpu.hosts import rpc
from ggml_gpu.hosts.llama import cells, server
from ggml_gpu.hosts.llama.token_sums import MASK, MASK_SOURCE, ROWS_SOURCE, TokenSums

_KEPT_GRAPHS = 256

_UNLIKE = "under profile invariant, this request would get other bits than it gets alone"
_APART = "give each request a whole cache of its own (llama-server: -np 4 --swa-full), and do not shift it"
_NO_FLASH = (
    f"{_UNLIKE}: its tokens do not lie at their own positions, and only plain flash attention can take them in "
    f"another order. Turn that on (-fa on, or flash_attn=True), or {_APART}"
)
_OTHER_GRAPH = f"{_UNLIKE}: llama.cpp builds another attention for this model's batches, so use a ubatch of 1"
_SHIFT = (
    "under profile invariant, shifting one sequence would round the keys of all the others again, as this cache is "
    "quantized or its rope is scaled; give each request a context of its own"
)
_UNSEEN = (
    f"{_UNLIKE}: its tokens may not lie at their own positions, which cannot be seen over RPC or in this build of "
    f"libllama. Use a model with rope or position embeddings, {_APART}"
)


class Invariance:
    def __init__(self, library: Library) -> None:
        cells.listen()
        server.mend()
        self._library, self._graphs = library, Recent[TokenSums]()

    def compute(self, cgraph: Pointer, compute: Callable[[Pointer], object]) -> None:
        library, layouts = self._library, () if rpc.is_remote(cgraph) else cells.layouts(invariant=True)
        if not (sums := cgraph.uid and self._graphs.get(cgraph.uid)):
            sums = self._graphs[cgraph.uid] = TokenSums(cgraph, library)
            self._graphs.trim(_KEPT_GRAPHS)
        _require_order(library, sums, layouts)
        reorderings = [one.reordering for one in layouts if one.reordering and sums.attentions]
        if not (reorderings or sums.means):
            compute(cgraph)
            return
        with ExitStack() as undo:
            changed = ffi.new("cgraph *", cgraph[0])
            changes = _reorder(library, sums, reorderings, undo)
            if sums.means:
                changes += _separate_means(library, changed, sums.means, undo)
            if changes and cgraph.uid:  # by which plans are kept
                changed.uid = hash((cgraph.uid, *changes)) % (1 << 63) | 1 << 63
            compute(changed)


def _require_order(library: Library, sums: TokenSums, layouts: Collection[cells.Layout]) -> None:
    require(not sums.varies_with_batch, _OTHER_GRAPH)
    if sums.is_shift:
        require(not (sums.rounds_unshifted_keys and any(one.is_shared for one in layouts)), _SHIFT)
    elif sums.reads_cache:
        caches = [one for one in layouts if one.is_cached]
        require(all(one.as_alone or (sums.is_sortable and one.is_sorted) for one in caches), _NO_FLASH)
        if not caches:
            _require_cells_at_positions(library, sums)
    elif sums.has_masked_soft_max:  # an encoder's
        require(all(one.as_alone for one in layouts if not one.is_cached), _NO_FLASH)
        if not layouts and sums.positions:
            _require_cells_at_positions(library, sums)


def _write(library: Library, tensor: Pointer, values: NDArray[Any]) -> None:
    library.declared.ggml_backend_tensor_set(tensor, ffi.from_buffer(np.ascontiguousarray(values)), 0, values.nbytes)


def _require_cells_at_positions(library: Library, sums: TokenSums) -> None:
    """If every token is written to the cell of its position, the cache is as it would be alone."""
    require(sums.positions and (sums.cell_lists or not sums.reads_cache), _UNSEEN)
    positions = values_of(library, sums.positions, np.int32)
    places = [values_of(library, listed, np.int64) % size for listed, size in sums.cell_lists.items()]
    require(all(np.array_equal(one, positions[: len(one)]) for one in places or [np.arange(len(positions))]), _UNSEEN)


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


def _reorder(library: Library, sums: TokenSums, reorderings: list[cells.Reordering], undo: ExitStack) -> list[object]:
    """Overwrites the masks and the lists of rows. It gives what tells the lists that it had to add."""
    written, added = set(), list[object]()
    for number, one in enumerate(reorderings):
        for node, keys, name in sums.attentions:
            if keys not in one.layers:
                continue
            mask, rows = node.src[MASK_SOURCE], node.src[ROWS_SOURCE]
            if not rows:
                rows = node.src[ROWS_SOURCE] = _lists.get(library, mask.buffer.type, number, one.rows.shape)
                undo.callback(node.src.__setitem__, ROWS_SOURCE, ffi.NULL)
                added.append((keys, address_of(rows.data)))
            if mask not in written:
                require((mask.ne[3], mask.ne[0], mask.ne[2]) == (*one.rows.shape, 1), _NO_FLASH)
                # Another part of the graph may have a copy of this mask, from before or after it is sorted here.
                if name not in one.masks:
                    one.masks[name] = one.sorted(
                        one.plain_mask if name == MASK else values_of(library, mask, np.uint16)
                    )
                _write(library, mask, one.masks[name])
            if rows not in written:
                _write(library, rows, one.rows)
            written |= {mask, rows}
    return added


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
        for sequence, column in enumerate(values_of(library, weights, np.float32).reshape(weights.ne[1], -1)):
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
