"""Keeping llama.cpp from losing keys of a sliding window, which would make a result depend on how the ring lies.

It places a batch's ubatches in a dry run, and then restores the cells that it took. Taking a cell also removes its
sequence's earlier positions, and those it does not restore, though the batch's first ubatches may still need them.
So under the reference profiles nothing is removed in the dry run. The real run removes them in time.
"""

import ctypes
import threading
from collections.abc import Callable

from ggml_gpu.bridge.ggml import linking
from ggml_gpu.bridge.ggml.abi import Pointer
from ggml_gpu.bridge.ggml.callbacks import callback

FUNCTIONS = {
    "_ZN14llama_kv_cache7prepareERKSt6vectorI12llama_ubatchSaIS1_EE": "void *(*)(void *result, void *, void *)",
    "_ZN14llama_kv_cache6seq_rmEiii": "bool(*)(void *, int, int, int)",
}


class DryRuns:
    """`is_mended` is asked of a cache before each. Any other profile keeps the fault, as its CPU has it."""

    def __init__(self, library: ctypes.CDLL, is_mended: Callable[[Pointer], bool]) -> None:
        self.are_heard, self._is_mended, self._thread = False, is_mended, threading.local()
        self._prepare, self._remove = (linking.function_in(library, *declared) for declared in FUNCTIONS.items())
        prepare, remove = FUNCTIONS
        linking.redirect(library, prepare, callback(FUNCTIONS[prepare], self._on_prepare))
        linking.redirect(library, remove, callback(FUNCTIONS[remove], self._on_remove))

    def _on_prepare(self, result: Pointer, cache: Pointer, ubatches: Pointer) -> Pointer:
        self.are_heard, self._thread.is_dry = True, self._is_mended(cache)
        self._prepare(result, cache, ubatches)
        self._thread.is_dry = False
        return result

    def _on_remove(self, cache: Pointer, sequence: int, start: int, stop: int) -> bool:
        return getattr(self._thread, "is_dry", False) or bool(self._remove(cache, sequence, start, stop))
