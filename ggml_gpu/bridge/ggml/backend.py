"""A loaded CPU backend of the real ggml, and all that decides its bits."""

import ctypes
import functools
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ggml_gpu.bridge.ggml.abi import Pointer, ffi, file_holding, text_of
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.bridge.ggml.linking import function_in
from ggml_gpu.bridge.ggml.oracle import Oracle
from ggml_gpu.core.errors import OracleError, UnsupportedError

_LIBM = ("expf", "logf", "powf", "sincosf", "tanhf", "erff", "expm1f", "log1pf")


@dataclass(frozen=True)
class CpuBackend:
    library: Library = field(compare=False)  # through which ggml's own functions are found
    registry: Pointer

    @staticmethod
    def at(path: Path) -> "CpuBackend":
        try:
            library = Library(path)
        except OSError as error:
            raise OracleError(f"cannot load the real ggml: {error}") from None
        return CpuBackend(library, library.declared.ggml_backend_cpu_reg())

    @staticmethod
    def loaded_by(library: Library) -> "CpuBackend":
        """The one on ggml's list. A proxy there has the one that it replaced as its context."""
        registry = library.declared.ggml_backend_reg_by_name(b"CPU")
        if not registry:
            raise UnsupportedError("ggml has loaded no CPU backend")
        return CpuBackend(library, ffi.cast("registry *", registry).context or registry)

    @property
    def path(self) -> Path:
        return file_holding(self.registry) or self.library.path

    @functools.cached_property
    def device(self) -> Pointer:
        return ffi.cast("device *", self.library.declared.ggml_backend_reg_dev_get(self.registry, 0))

    def oracle(self, threads: int, repack: bool, reference: bool = False) -> Oracle:
        self.fix_threads()
        return Oracle(self.library, self.registry, threads, repack, reference)

    @functools.cached_property
    def _openmp(self) -> ctypes.CDLL | None:
        library = ctypes.CDLL(str(self.path))
        return library if hasattr(library, "omp_get_dynamic") else None

    @functools.cached_property
    def has_dynamic_threads(self) -> bool:
        """Whether OpenMP was told to choose their number by the machine's load."""
        return bool(self._openmp and _was_dynamic(ctypes.cast(self._openmp.omp_get_dynamic, ctypes.c_void_p).value))

    def fix_threads(self) -> None:
        """Keeps the load from deciding how many threads the calling thread's graphs get."""
        if self.has_dynamic_threads and self._openmp:
            self._openmp.omp_set_dynamic(0)

    def granted_threads(self, wanted: int) -> int:
        return _granted_threads(self, wanted)

    @property
    def is_numa(self) -> bool:
        return bool(self.library.extension(self.registry, "ggml_backend_cpu_is_numa", "bool(*)(void)")())

    def unusual_floats(self) -> str | None:
        """How this process's arithmetic is not what any profile describes, as said of the backend's file."""
        tiny, parts_of_an_ulp = np.float32(2**-126), np.array([0.25, 0.75], np.float32) * 2**-23
        if tiny / 2 * 2 != tiny or (1 + parts_of_an_ulp).tolist() != [1, 1 + 2**-23]:
            return "runs where subnormals are flushed or rounding is changed, as by a library built with -ffast-math"
        expf = function_in(ctypes.CDLL(str(self.path)), "expf", "float(*)(float)")
        # Hardly any input but this one tells libm's two versions apart, so no case would meet one by chance.
        if expf(float.fromhex("-0x1.f8cbb2p+5")) == float.fromhex("0x1.f45324p-92"):
            return "calls a libm that does not use FMA, as under GLIBC_TUNABLES"
        return None

    def files(self) -> list[Path]:
        """Those that hold its arithmetic: its own, ggml-base with the quantizers, and whatever supplies libm."""
        everywhere = ctypes.CDLL(None)
        libm = [ctypes.cast(everywhere[name], ctypes.c_void_p).value for name in _LIBM if hasattr(everywhere, name)]
        code = [self.library.function("ggml_version", "void *"), *(ffi.cast("void *", address) for address in libm)]
        return list(dict.fromkeys([self.path, *filter(None, map(file_holding, code))]))

    def setting(self) -> list[str]:
        """What the machine decides: libm chooses its code by the processor, and the kernel may withhold AMX."""
        flags = re.findall(r"^flags.*", Path("/proc/cpuinfo").read_text(), re.MULTILINE)[:1]
        with self.oracle(1, True) as oracle:
            return flags + [text_of(self.library.declared.ggml_backend_buft_name(one)) for one in oracle.extra_types()]


@functools.cache
def _was_dynamic(omp_get_dynamic: int) -> bool:
    return bool(ffi.cast("int(*)(void)", omp_get_dynamic)())


@functools.cache
def _granted_threads(cpu: CpuBackend, wanted: int) -> int:
    with cpu.oracle(wanted, False) as oracle:
        return oracle.granted_threads()
