"""Making a backend for a program's ggml: choosing its profile, and putting it in the place of other GPUs."""

import logging
from dataclasses import dataclass, replace

from ggml_gpu.api.device import Device
from ggml_gpu.backend import cpus
from ggml_gpu.backend.client import Client
from ggml_gpu.backend.host import Host
from ggml_gpu.backend.tables import NAME, Backend
from ggml_gpu.bridge.ggml.abi import text_of
from ggml_gpu.bridge.ggml.backend import CpuBackend
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.core.errors import UnsupportedError
from ggml_gpu.cpu.profile import NATIVE, Profile, checked_threads, profile_named

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    profile: str | None = None  # by default, that of the loaded CPU backend
    threads: int | None = None  # by default, as many as the program gives its CPU
    adapter: int | str | None = None
    repack: bool = True
    fuse: bool = True
    check: bool = False

    def __post_init__(self) -> None:
        if self.profile not in (None, NATIVE) and not profile_named(str(self.profile)).modern:
            raise UnsupportedError(f"profile {self.profile} has only mul_mat, so it cannot run a model")
        if self.threads is not None:
            checked_threads(self.threads)


_backends: dict[tuple[object, ...], Backend] = {}  # they cannot be freed, so they are used again


def chosen_profile(library: Library, options: Options) -> Profile:
    if options.profile in (None, NATIVE):
        return cpus.loaded_cpu(library).equalled_profile()
    return profile_named(str(options.profile))


def chosen_or_nearest(library: Library, options: Options) -> Profile:
    """For a command that promises nothing about this CPU, and so does not refuse one that no GPU can equal."""
    return chosen_profile(library, options) if options.profile else cpus.loaded_cpu(library).nearest_profile


def wholly_on_gpu(library: Library, options: Options) -> Options:
    """With a profile that leaves no op to this CPU, so that any other machine can play it too."""
    return replace(options, profile=chosen_or_nearest(library, options).having(foreign=frozenset()).name)


def backend_for(library: Library, host: Host, options: Options) -> Backend:
    """A device that only the models that name it will use, with its proxy as their CPU."""
    profile = chosen_profile(library, options)
    cpu = cpus.cpu_for(library, profile)
    if not (options.threads or profile.reference):
        cpu.require_fixed_threads()
    key = cpu, host, options
    if key not in _backends:
        device = Device(profile.name, options.threads or 4, options.adapter, options.repack, fuse=options.fuse)
        client = Client(host, host.admission(library, profile), options.threads, options.check)
        _backends[key] = Backend(device, cpu, CpuBackend.loaded_by(library), client)
    return _backends[key]


def announce(backend: Backend) -> None:
    profile, cpu = backend.executor.target.profile, backend.cpu
    if cpu.profile == profile:
        relation = "which is this machine's CPU"
        if profile.foreign:
            relation += f"; the CPU itself computes {', '.join(sorted(profile.foreign))}, which no trait describes"
    else:
        relation = f"which will not equal this machine's CPU ({cpu.fault or f'it is {cpu.profile.name}'})"
    # As a warning, Python prints it even in a program that has not set up logging.
    log.warning("%s: %s plays profile %s, %s", NAME, backend.executor.gpu.adapter.name, profile.name, relation)


def clear_the_way(library: Library, backend: Backend) -> None:
    """Puts the proxy in the CPU's place. A program would share a model with any other GPU, whose bits are its own."""
    for registry in cpus.registries(library, of_cpus=False):
        name = text_of(library.declared.ggml_backend_reg_name(registry))
        if name not in backend.client.host.kept_backends and registry != backend.registry:
            cpus.unregister(library, registry)
            if name != NAME:
                log.warning("%s: the %s backend is left out", NAME, name)
    cpus.use_cpu(library, backend.proxy.registry)
