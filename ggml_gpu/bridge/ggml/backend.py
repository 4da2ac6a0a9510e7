"""A loaded CPU backend of the real ggml, and all that decides its bits."""

import ctypes
import re
from dataclasses import dataclass, field
from pathlib import Path

from ggml_gpu.bridge.ggml.abi import Pointer, ffi, file_holding, text_of
from ggml_gpu.bridge.ggml.library import Library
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
        """The one on ggml's list, which models will get."""
        registry = library.declared.ggml_backend_reg_by_name(b"CPU")
        if not registry:
            raise UnsupportedError("ggml has loaded no CPU backend")
        return CpuBackend(library, registry)

    @property
    def path(self) -> Path:
        return file_holding(self.registry) or self.library.path

    def oracle(self, threads: int, repack: bool, reference: bool = False) -> Oracle:
        return Oracle(self.library, self.registry, threads, repack, reference)

    def claim_threads(self, wanted: int) -> int:
        """Keeps OpenMP from giving the calling thread's graphs fewer threads. Gives how many they can have."""
        openmp = ctypes.CDLL(str(self.path))
        if not hasattr(openmp, "omp_get_thread_limit"):
            return wanted
        openmp.omp_set_dynamic(0)
        openmp.omp_set_max_active_levels(1)
        return min(wanted, int(openmp.omp_get_thread_limit()))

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
