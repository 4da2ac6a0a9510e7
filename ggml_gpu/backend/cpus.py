"""The CPU backend that a program has loaded, and putting another in its place."""

import ctypes
from collections.abc import Iterator

from ggml_gpu.bridge.ggml import builds
from ggml_gpu.bridge.ggml.abi import Pointer, ffi, file_holding
from ggml_gpu.bridge.ggml.backend import CpuBackend
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.cases.cpus import Cpu, cpu_of
from ggml_gpu.cpu.profile import Profile


def loaded_cpu(library: Library) -> Cpu:
    return cpu_of(CpuBackend.loaded_by(library))


def shipped_cpus(library: Library, profile: Profile) -> Iterator[Cpu]:
    """The loaded one, and then the variant nearest to the profile, if the program ships that too."""
    yield (loaded := loaded_cpu(library))
    variant = builds.nearest_variant(profile)
    shipped = loaded.backend.path.with_name(builds.cpu_file_name(variant))
    if shipped.exists() and builds.runs_here(variant):
        yield cpu_of(CpuBackend.at(shipped))


def cpu_for(library: Library, profile: Profile) -> Cpu:
    """The program's CPU backend that is nearest to the profile. It takes the place of the loaded one."""

    def distance(cpu: Cpu) -> tuple[bool, int]:
        return cpu.profile.isa != profile.isa, len(cpu.set_for(profile).unlike(profile))

    cpu = loaded_cpu(library)
    if not cpu.plays(profile):
        use_cpu(library, cpu := min(shipped_cpus(library, profile), key=distance))
    return cpu


def use_cpu(library: Library, cpu: Cpu) -> None:
    """Models that are loaded from now on get this CPU backend."""
    loaded = CpuBackend.loaded_by(library)
    if loaded != cpu.backend:
        unregister(library, loaded.registry)
        library.declared.ggml_backend_register(cpu.backend.registry)


def unregister(library: Library, registry: Pointer) -> None:
    """Takes a backend off ggml's list. Its code stays in memory, as its threads may still run."""
    if path := file_holding(ffi.cast("registry *", registry).get_name):
        ctypes.CDLL(str(path))
    with library.logging_to(lambda level, text: None):
        library.declared.ggml_backend_unload(registry)
