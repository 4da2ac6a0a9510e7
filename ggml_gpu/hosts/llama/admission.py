"""What every graph of llama.cpp's goes through before it is computed, on the GPU or on the CPU."""

import threading
from collections.abc import Callable

from ggml_gpu.bridge.ggml.abi import Pointer
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.core.errors import DeviceError, describe
from ggml_gpu.cpu.profile import Profile
from ggml_gpu.hosts.llama import cells
from ggml_gpu.hosts.llama.invariance import Invariance
from ggml_gpu.hosts.llama.token_sums import TokenSums


class _Failure(threading.local):
    of_shift: str | None = None


class Admission:
    def __init__(self, library: Library, profile: Profile) -> None:
        self._library, self._failure = library, _Failure()
        self._invariance = Invariance(library) if profile.reference else None

    def __call__(self, cgraph: Pointer, compute: Callable[[Pointer], object]) -> None:
        # llama.cpp only logs a shift that fails, and goes on with the keys as they were.
        if cause := self._failure.of_shift:
            self._failure.of_shift = None
            raise DeviceError(f"the cache could not be shifted: {cause}")
        try:
            if self._invariance:
                self._invariance.compute(cgraph, compute)
            else:
                cells.layouts(invariant=False)
                compute(cgraph)
        except Exception as error:
            if TokenSums(cgraph, self._library).is_shift:
                self._failure.of_shift = describe(error)
            raise
