"""Graphs that are made with ggml's own functions, as a program makes them, and computed on the backend."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.backend.tables import Backend
from ggml_gpu.backend.tensors import values_of
from ggml_gpu.bridge.ggml.abi import Pointer, ffi
from ggml_gpu.bridge.ggml.library import OUTPUT, WEIGHTS
from ggml_gpu.bridge.ggml.oracle import Oracle
from ggml_gpu.core.errors import DeviceError

_GRAPH_SIZE = 2048


class OnBackend(Oracle):
    """With `scheduled`, ggml's scheduler allocates the results, and reuses their memory. If not, each has its own."""

    def __init__(self, backend: Backend, threads: int, repack: bool, scheduled: bool = False) -> None:
        self._proxy, self._scheduled = backend.proxy, scheduled
        super().__init__(backend.cpu.backend.library, backend.registry, threads, repack)

    def _extension(self, name: str, signature: str) -> Pointer:
        return super()._extension(name, signature) or (lambda *arguments: None)

    def _buffer_type_for(self, weight: Pointer, op: str | None) -> Pointer:
        if op and self._repack:  # which is how a program says that it would repack
            self._library.extension(self._proxy.registry, "ggml_backend_dev_get_extra_bufts", "void(*)(int)")(0)
        return ffi.cast("device *", self._device).get_buffer_type(ffi.NULL)

    def _loaded(self, array: NDArray[Any], type: str | None, op: str | None) -> Pointer:
        tensor = super()._loaded(array, type, op)
        tensor.buffer.usage = WEIGHTS if op else 0
        return tensor

    def prepare(self, tensor: Pointer) -> Callable[[], object]:
        if not self._scheduled:
            return super().prepare(tensor)
        lib, function = self._lib, self._library.function
        cpu = lib.ggml_backend_dev_init(lib.ggml_backend_reg_dev_get(self._proxy.registry, 0), ffi.NULL)
        self._cleanup.callback(lib.ggml_backend_free, cpu)
        new = function("ggml_backend_sched_new", "void *(*)(void **, void *, int, size_t, bool, bool)")
        scheduler = new([self._backend, cpu], ffi.NULL, 2, _GRAPH_SIZE, False, False)
        self._cleanup.callback(function("ggml_backend_sched_free", "void(*)(void *)"), scheduler)
        tensor.flags |= OUTPUT
        lib.ggml_build_forward_expand(graph := lib.ggml_new_graph(self._context), tensor)

        def compute() -> None:
            if function("ggml_backend_sched_graph_compute", "int(*)(void *, void *)")(scheduler, graph):
                raise DeviceError("the backend failed to compute a graph")

        return compute

    def read(self, tensor: Pointer) -> NDArray[Any]:
        self.prepare(tensor)()
        return self.values(tensor)

    def values(self, tensor: Pointer) -> NDArray[np.float32]:
        """Those that a contiguous F32 tensor holds now."""
        return values_of(self._library, tensor, np.float32)
