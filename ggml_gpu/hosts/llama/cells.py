"""Where each position lies in llama.cpp's KV caches. No graph says so, so it is read as llama.cpp sets the inputs."""

import ctypes
import functools
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.backend.tensors import array_at, label_of
from ggml_gpu.bridge.ggml import linking
from ggml_gpu.bridge.ggml.abi import Pointer, ffi
from ggml_gpu.bridge.ggml.callbacks import callback
from ggml_gpu.hosts.llama import dry_run
from ggml_gpu.hosts.llama import libllama as libllama  # which declares the structs

# libllama's C++ functions. It is listened to at the first three.
_FUNCTIONS = {
    "_ZNK14llama_kv_cache16set_input_k_idxsEP11ggml_tensorPK12llama_ubatchRKNS_9slot_infoE": (
        "void(*)(void *, tensor *, ubatch *, void *)"
    ),
    "_ZNK14llama_kv_cache19set_input_attn_maskERK13llm_attn_maskPK12llama_ubatchb": (
        "void(*)(void *, attention_mask *, ubatch *, bool)"
    ),
    "_ZN29llm_graph_input_attn_no_cache9set_inputEPK12llama_ubatch": "void(*)(void *, ubatch *)",
    "_ZNK14llama_kv_cache9get_cellsEi": "kv_cells *(*)(void *, int)",
    "_ZNK14llama_kv_cache8get_sizeEv": "uint32_t(*)(void *)",
    "_ZNK14llama_kv_cache13get_n_seq_maxEv": "uint32_t(*)(void *)",
    "_ZNK14llama_kv_cache13get_layer_idsEv": "vector *(*)(vector *, void *)",  # which returns it through the first
    "_ZNK14llama_kv_cache13get_k_storageEi": "tensor *(*)(void *, int)",
    "_ZdlPv": "void(*)(void *)",  # operator delete
}

_EMPTY = b"\xff" * 4  # the position of an empty cell

Cells = NDArray[np.int32]


class Reordering(NamedTuple):
    """What has flash attention take a cache's keys by their positions."""

    layers: frozenset[str]  # the names of the cache's K tensors
    rows: Cells  # by stream, the cell of each of the new mask's columns
    orders: Cells  # and its column in the old one
    plain_mask: NDArray[np.uint16]  # as llama.cpp filled it
    masks: dict[str, NDArray[np.uint16]]  # the new ones so far, by name

    def sorted(self, mask: NDArray[np.uint16]) -> NDArray[np.uint16]:
        by_stream = mask.reshape(len(self.orders), -1, self.orders.shape[1])
        return np.stack([one.take(order, 1) for one, order in zip(by_stream, self.orders, strict=True)])


@dataclass
class Layout:
    """How the keys of one cache lie, or those of a batch that is not cached."""

    is_cached: bool
    as_alone: bool  # whether each stream has one sequence, which fills the cells from its first position on, in order
    is_shared: bool = False  # whether the cache is for several sequences
    is_sorted: bool = False  # whether plain flash attention takes them in order, after any reordering
    reordering: Reordering | None = None


class _Seen(threading.local):
    def __init__(self) -> None:
        self.layouts: dict[Pointer, Layout] = {}  # by cache, or under None
        self.is_used = False

    def current(self) -> dict[Pointer, Layout]:
        if self.is_used:
            self.layouts, self.is_used = {}, False
        return self.layouts


_seen = _Seen()
_invariant: dict[Pointer, bool] = {}  # whether each cache's last graph was computed under a reference profile


def layouts(invariant: bool) -> Collection[Layout]:
    """Those of the ubatch that this thread is computing. A libllama that cannot be listened to gives none."""
    if not _seen.is_used:
        _invariant.update({cache: invariant for cache, layout in _seen.layouts.items() if layout.is_cached})
    _seen.is_used = True
    return _seen.layouts.values()


def _start_batch(cache: Pointer) -> bool:
    """Says whether the cache is under a reference profile. A new one is taken to be like the others."""
    _seen.layouts = {}  # which may be those of a context that no backend serves
    return _invariant.get(cache, all(_invariant.values()))


def listen() -> None:
    for library in linking.loaded_libraries("libllama.so"):
        if all(hasattr(library, name) for name in _FUNCTIONS | dry_run.FUNCTIONS):
            _listener(library)


@functools.cache
def _listener(library: ctypes.CDLL) -> "_Listener":
    return _Listener(library)


class _Listener:
    def __init__(self, library: ctypes.CDLL) -> None:
        functions = [linking.function_in(library, *declared) for declared in _FUNCTIONS.items()]
        self._set_cells, self._set_mask, self._set_uncached_mask = functions[:3]
        self._cells, self._size, self._sequences, self._layers, self._keys, self._delete = functions[3:]
        self._dry_runs = dry_run.DryRuns(library, _start_batch)
        listeners: list[Callable[..., None]] = [self._on_cells, self._on_mask, self._on_uncached_mask]
        for name, hear in zip(_FUNCTIONS, listeners, strict=False):
            linking.redirect(library, name, callback(_FUNCTIONS[name], hear))

    def _on_cells(self, cache: Pointer, cells: Pointer, ubatch: Pointer, slots: Pointer) -> None:
        self._set_cells(cache, cells, ubatch, slots)
        self._layout(cache, ubatch)

    def _on_uncached_mask(self, owner: Pointer, ubatch: Pointer) -> None:
        self._set_uncached_mask(owner, ubatch)
        _seen.current()[None] = Layout(False, ubatch.n_sequences == 1)

    def _on_mask(self, cache: Pointer, inputs: Pointer, ubatch: Pointer, causal: bool) -> None:
        self._set_mask(cache, inputs, ubatch, causal)
        layout = _seen.current().get(cache) or self._layout(cache, ubatch)  # a draft may only read another's cache
        if layout and self._dry_runs.are_heard:
            layout.is_sorted = True
            # Only flash attention takes an F16 mask.
            if not layout.as_alone and inputs.mask and inputs.mask.buffer and inputs.mask.nb[0] == 2:
                layout.reordering = self._reordering(cache, inputs, ubatch)

    def _layout(self, cache: Pointer, ubatch: Pointer) -> Layout | None:
        size, as_alone = self._size(cache), True
        for cells in {self._cells(cache, ubatch.sequences[index]) for index in range(ubatch.n_sequences)}:
            positions, places = cells.positions, cells.places
            if (positions.stop - positions.start, places.stop - places.start) != (4 * size, 12 * size):
                return None  # it has another C++ library's layout
            as_alone = as_alone and _is_as_alone(cells, size, ubatch)
        layout = _seen.current()[cache] = Layout(True, as_alone, self._sequences(cache) > 1)
        return layout

    def _reordering(self, cache: Pointer, inputs: Pointer, ubatch: Pointer) -> Reordering | None:
        """None if the mask's columns are in order."""
        columns, queries, _, streams = inputs.mask.ne
        orders = np.tile(np.arange(columns, dtype=np.int32), (streams, 1))
        is_listed = inputs.rows and inputs.rows.buffer
        rows = array_at(inputs.rows.data, orders.size, np.int32).reshape(orders.shape) if is_listed else orders.copy()
        for stream, listed in enumerate(rows):
            cells = self._cells(cache, ubatch.sequences_of_token[stream * queries][0])
            used = np.flatnonzero((listed >= 0) & (_integers(cells.positions)[listed] >= 0))
            orders[stream, used] = used[np.lexsort(_sort_keys(cells, listed[used], ubatch))]
        if (orders == np.arange(columns)).all():
            return None
        mask = array_at(inputs.mask.data, orders.size * queries, np.uint16).copy()
        return Reordering(self._names(cache), np.take_along_axis(rows, orders, 1), orders, mask, {})

    def _names(self, cache: Pointer) -> frozenset[str]:
        layers = ffi.new("vector *")
        self._layers(layers, cache)
        keys = [self._keys(cache, layer) for layer in _integers(layers).tolist()]
        self._delete(layers.start)
        return frozenset(label_of(one) for one in keys if one)


def _is_as_alone(cells: Pointer, size: int, ubatch: Pointer) -> bool:
    if ubatch.n_positions == 1:  # this is asked for every token, and bytes start sooner than NumPy
        found, (counting, empty) = ffi.buffer(cells.positions.start, 4 * size)[:], _patterns(size)
        used = (found + _EMPTY).find(_EMPTY)
        return bool(found.startswith(counting[:used]) and found.endswith(empty[used:]))
    positions = _integers(cells.positions)
    keys = _sort_keys(cells, chosen := np.flatnonzero(positions >= 0), ubatch)
    are_distinct = np.logical_or.reduce([key[1:] != key[:-1] for key in keys]).all()
    return bool(positions[0] <= 0 and are_distinct and np.array_equal(np.lexsort(keys), chosen))


@functools.lru_cache(8)
def _patterns(size: int) -> tuple[memoryview, memoryview]:
    return memoryview(np.arange(size, dtype=np.int32).tobytes()), memoryview(_EMPTY * size)


def _sort_keys(cells: Pointer, chosen: NDArray[np.integer], ubatch: Pointer) -> list[Cells]:
    """For np.lexsort. Under M-RoPE an image's tokens share a position, and go by row and then by column."""
    places = _integers(cells.places).reshape(-1, 3)[chosen, :2].T if ubatch.n_positions > 1 else ()
    return [*places, _integers(cells.positions)[chosen]]


def _integers(vector: Pointer) -> Cells:
    return array_at(vector.start, max(vector.stop - vector.start, 0) // 4, np.int32)
