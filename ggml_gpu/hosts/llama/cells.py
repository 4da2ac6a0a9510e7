"""Where each position lies in llama.cpp's KV caches. No graph says so, so it is read as llama.cpp fills a mask."""

import ctypes
import functools
import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.backend.tensors import array_at, label_of
from ggml_gpu.bridge.ggml import linking
from ggml_gpu.bridge.ggml.abi import Pointer, ffi
from ggml_gpu.bridge.ggml.callbacks import callback
from ggml_gpu.hosts.llama import libllama as libllama  # which declares the structs

_FILL_MASK = "_ZNK14llama_kv_cache19set_input_attn_maskERK13llm_attn_maskPK12llama_ubatchb"
_FILL_UNCACHED_MASK = "_ZN29llm_graph_input_attn_no_cache9set_inputEPK12llama_ubatch"
_FUNCTIONS = {
    _FILL_MASK: "void(*)(void *, attention_mask *, ubatch *, bool)",
    _FILL_UNCACHED_MASK: "void(*)(void *, ubatch *)",
    "_ZNK14llama_kv_cache9get_cellsEi": "kv_cells *(*)(void *, int)",
    "_ZNK14llama_kv_cache8get_sizeEv": "uint32_t(*)(void *)",
    "_ZNK14llama_kv_cache13get_layer_idsEv": "vector *(*)(vector *, void *)",  # which returns it through the first
    "_ZNK14llama_kv_cache13get_k_storageEi": "tensor *(*)(void *, int)",
    "_ZdlPv": "void(*)(void *)",  # operator delete
}


class Reordering(NamedTuple):
    """What has flash attention take a cache's keys by their positions."""

    layers: frozenset[str]  # the names of the cache's K tensors
    rows: NDArray[np.int32]  # by stream, the cell of each of the new mask's columns
    mask: NDArray[np.uint16]


class Layout(NamedTuple):
    """How the keys of one mask lie."""

    is_cached: bool
    sequences: int  # in the ubatch
    as_alone: bool  # whether a single sequence fills the columns from its first position on, in order
    reordering: Reordering | None = None  # if they are out of order


class _Seen(threading.local):
    def __init__(self) -> None:
        self.layouts: list[Layout] = []
        self.is_used = False

    def add(self, layout: Layout) -> None:
        if self.is_used:
            self.layouts, self.is_used = [], False
        self.layouts.append(layout)


_seen = _Seen()


def layouts() -> list[Layout]:
    """Those of the ubatch that this thread is computing. A libllama that cannot be listened to gives none."""
    _seen.is_used = True
    return _seen.layouts


def listen() -> None:
    for library in linking.loaded_libraries("libllama.so"):
        if all(hasattr(library, name) for name in _FUNCTIONS):
            _listener(library._handle)


@functools.cache
def _listener(handle: int) -> "_Listener":
    return _Listener(ctypes.CDLL(None, handle=handle))


class _Listener:
    def __init__(self, library: ctypes.CDLL) -> None:
        functions = [linking.function_in(library, *declared) for declared in _FUNCTIONS.items()]
        self._fill, self._fill_uncached, self._cells, self._size, self._layers, self._keys, self._delete = functions
        for name, hear in ((_FILL_MASK, self._cached), (_FILL_UNCACHED_MASK, self._uncached)):
            linking.redirect(library, name, callback(_FUNCTIONS[name], hear))

    def _uncached(self, owner: Pointer, ubatch: Pointer) -> None:
        self._fill_uncached(owner, ubatch)
        _seen.add(Layout(False, ubatch.n_sequences, ubatch.n_sequences == 1))

    def _cached(self, cache: Pointer, inputs: Pointer, ubatch: Pointer, causal: bool) -> None:
        self._fill(cache, inputs, ubatch, causal)
        if inputs.mask and inputs.mask.buffer and (layout := self._layout(cache, inputs, ubatch)):
            _seen.add(layout)

    def _layout(self, cache: Pointer, inputs: Pointer, ubatch: Pointer) -> Layout | None:
        (columns, queries, _, streams), size = inputs.mask.ne, self._size(cache)
        if inputs.rows and inputs.rows.buffer:
            rows = array_at(inputs.rows.data, streams * columns, np.int32).reshape(streams, columns)
        else:
            rows = np.tile(np.arange(columns, dtype=np.int32), (streams, 1))
        orders, as_alone, in_order = [], True, True
        for stream, listed in enumerate(rows):
            cells = self._cells(cache, ubatch.sequences[stream * queries][0])
            positions, places = _integers(cells.positions), _integers(cells.places)
            if (len(positions), len(places)) != (size, 3 * size):  # another standard library's layout
                return None
            used = np.flatnonzero((listed >= 0) & (positions[listed] >= 0))
            keys = [positions[listed[used]]]
            if ubatch.n_positions > 1:  # an image's tokens share a position, and go by row and column
                keys = [*places.reshape(-1, 3)[listed[used], :2].T, *keys]
            order = np.lexsort(keys)
            in_order &= bool((order[1:] > order[:-1]).all())
            distinct = np.logical_or.reduce([key[1:] != key[:-1] for key in keys]).all()
            as_alone &= not len(used) or bool(distinct and keys[-1][0] == 0 and used[-1] == len(used) - 1)
            orders.append(np.arange(columns))
            orders[-1][used] = used[order]
        if in_order or inputs.mask.nb[0] != 2:  # only flash attention takes an F16 mask
            return Layout(True, ubatch.n_sequences, as_alone and in_order)
        mask = array_at(inputs.mask.data, streams * queries * columns, np.uint16).reshape(streams, queries, columns)
        sorted_mask = np.stack([one.take(order, 1) for one, order in zip(mask, orders, strict=True)])
        sorted_rows = np.take_along_axis(rows, np.stack(orders), 1)
        return Layout(True, ubatch.n_sequences, False, Reordering(self._names(cache), sorted_rows, sorted_mask))

    def _names(self, cache: Pointer) -> frozenset[str]:
        layers = ffi.new("vector *")
        self._layers(layers, cache)
        keys = [self._keys(cache, layer) for layer in _integers(layers).tolist()]
        self._delete(layers.start)
        return frozenset(label_of(one) for one in keys if one)


def _integers(vector: Pointer) -> NDArray[np.int32]:
    return array_at(vector.start, max(vector.stop - vector.start, 0) // 4, np.int32)
