"""The CPU backend that a program has loaded: which profile it is, and putting another in its place."""

import ctypes
from dataclasses import dataclass
from pathlib import Path

from ggml_gpu.bridge.ggml import builds
from ggml_gpu.bridge.ggml.abi import Pointer, ffi, file_holding
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.bridge.ggml.oracle import Oracle
from ggml_gpu.cases.recognise import recognise
from ggml_gpu.core.errors import UnsupportedError
from ggml_gpu.cpu.profile import Profile


@dataclass(frozen=True)
class Cpu:
    library: Library
    registry: Pointer
    profile: Profile | None  # the one whose bits it gives

    def plays(self, profile: Profile) -> bool:
        """Whether it gives this profile's bits, if need be with use_ref and without repack."""
        return self.profile is profile or bool(self.profile and profile.reference and self.profile.dot == profile.dot)

    def oracle(self, threads: int, repack: bool, reference: bool = False) -> Oracle:
        return Oracle(self.library, self.registry, threads, repack, reference)


_known: dict[Pointer, Cpu] = {}


def loaded_cpu(library: Library) -> Cpu:
    registry = library.declared.ggml_backend_reg_by_name(b"CPU")
    if not registry:
        raise UnsupportedError("ggml has loaded no CPU backend")
    return _cpu_of(library, registry)


def _cpu_of(library: Library, registry: Pointer) -> Cpu:
    if registry not in _known:
        _known[registry] = Cpu(library, registry, recognise(library, registry))
    return _known[registry]


def cpu_for(library: Library, profile: Profile, build: bool = False) -> Cpu:
    """The loaded CPU, first replaced by the profile's if it is another and the program ships that one too.

    With `build`, the profile's is built if it is not shipped; that raises OracleError where it cannot run.
    """
    cpu = loaded_cpu(library)
    if cpu.plays(profile):
        return cpu
    shipped = (file_holding(cpu.registry) or Path()).with_name(builds.cpu_file_name(profile.name))
    if shipped.exists() and builds.runs_here(profile.name):
        other = _cpu_of(library, _registry_in(shipped))
        if other.plays(profile):
            use_cpu(library, other.registry)
    if build and not loaded_cpu(library).plays(profile):
        use_cpu(library, _registry_in(builds.ggml_cpu(profile.name)))
    return loaded_cpu(library)


def _registry_in(path: Path) -> Pointer:
    return Library(path).declared.ggml_backend_cpu_reg()


def use_cpu(library: Library, registry: Pointer) -> None:
    """Models that are loaded from now on get this CPU backend."""
    unregister(library, library.declared.ggml_backend_reg_by_name(b"CPU"))
    library.declared.ggml_backend_register(registry)


def unregister(library: Library, registry: Pointer) -> None:
    """Takes a backend off ggml's list. Its code stays in memory, as its threads may still run."""
    if path := file_holding(ffi.cast("registry *", registry).get_name):
        ctypes.CDLL(str(path))
    with library.logging_to(lambda level, text: None):
        library.declared.ggml_backend_unload(registry)
