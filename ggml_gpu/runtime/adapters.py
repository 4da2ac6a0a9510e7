"""Finding and choosing adapters."""

import functools
import os
from contextlib import suppress
from dataclasses import dataclass, field

import wgpu
from wgpu._classes import GPUAdapter
from wgpu.backends.wgpu_native.extras import set_instance_extras

from ggml_gpu.core.errors import DeviceError

_PREFERENCE = {"DiscreteGPU": 0, "IntegratedGPU": 1, "CPU": 3}


@dataclass(frozen=True)
class Adapter:
    index: int
    name: str
    driver: str
    api: str
    kind: str
    vendor: str
    handle: GPUAdapter = field(repr=False, compare=False)

    def __str__(self) -> str:
        return f"{self.name} ({self.api}, {self.driver})"


@functools.cache
def adapters() -> tuple[Adapter, ...]:
    """Every Vulkan, Metal and Direct3D 12 adapter, best first."""
    # Mesa's layer only reorders adapters, and prints an error on a machine with no display.
    os.environ.setdefault("NODEVICE_SELECT", "1")
    with suppress(RuntimeError):  # the program has already started wgpu, with settings of its own
        set_instance_extras(backends=["Primary"])
    found = [handle for handle in wgpu.gpu.enumerate_adapters_sync() if handle.info["backend_type"] != "OpenGL"]
    found.sort(key=lambda handle: _PREFERENCE.get(handle.info["adapter_type"], 2))
    fields = ("device", "description", "backend_type", "adapter_type", "vendor")
    return tuple(
        Adapter(index, name, driver, api, kind, vendor, handle)
        for index, handle in enumerate(found)
        for name, driver, api, kind, vendor in [[handle.info[key] for key in fields]]
    )


def choose_adapter(wanted: int | str | None = None) -> Adapter:
    """The adapter with this index or with this text in its name; by default the best one."""
    if not adapters():
        raise DeviceError(
            "no GPU adapter was found; install your GPU's Vulkan driver, "
            "or a software one (on Debian: apt-get install mesa-vulkan-drivers)"
        )
    text = os.environ.get("GGML_GPU_ADAPTER", "") if wanted is None else str(wanted)
    for adapter in adapters():
        if text == str(adapter.index) if text.isdigit() else text.lower() in str(adapter).lower():
            return adapter
    listing = "; ".join(f"{adapter.index}: {adapter}" for adapter in adapters())
    raise DeviceError(f"no adapter matches {text!r}; the adapters are {listing}")
