"""The CPU backend that a program has loaded, and putting another in its place."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

from ggml_gpu.bridge.ggml import builds
from ggml_gpu.bridge.ggml.abi import Pointer, ffi, file_holding
from ggml_gpu.bridge.ggml.backend import CpuBackend
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.cases.cpus import Cpu, cpu_of
from ggml_gpu.cpu.profile import Profile

_CPU = 0  # a device's type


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
    """The program's CPU backend that is nearest to the profile."""

    def distance(cpu: Cpu) -> tuple[bool, int]:
        return cpu.profile.isa != profile.isa, len(cpu.set_for(profile).unlike(profile))

    cpu = loaded_cpu(library)
    return cpu if cpu.plays(profile) else min(shipped_cpus(library, profile), key=distance)


def registries(library: Library, of_cpus: bool) -> list[Pointer]:
    """Those on ggml's list that have a CPU, or else those that have another kind of device."""
    lib = library.declared
    devices = map(lib.ggml_backend_dev_get, range(lib.ggml_backend_dev_count()))
    chosen = [device for device in devices if (lib.ggml_backend_dev_type(device) == _CPU) == of_cpus]
    return list(dict.fromkeys(map(lib.ggml_backend_dev_backend_reg, chosen)))


def use_cpu(library: Library, registry: Pointer) -> None:
    """Models and contexts that are made from now on get this CPU backend."""
    for other in registries(library, of_cpus=True):
        if other != registry:
            unregister(library, other)
    with library.logging_to(lambda level, text: None):
        library.declared.ggml_backend_register(registry)


@contextmanager
def using_cpu(library: Library, registry: Pointer) -> Iterator[None]:
    previous = library.declared.ggml_backend_reg_by_name(b"CPU")
    use_cpu(library, registry)
    try:
        yield
    finally:
        use_cpu(library, previous)


def unregister(library: Library, registry: Pointer) -> None:
    """Takes a backend off ggml's list. Its code stays in memory, as its threads may still run."""
    if path := file_holding(ffi.cast("registry *", registry).get_name):
        ctypes.CDLL(str(path))
    with library.logging_to(lambda level, text: None):
        library.declared.ggml_backend_unload(registry)
