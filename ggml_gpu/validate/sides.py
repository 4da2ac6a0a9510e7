"""A side: where a model runs and with which settings, written as `gpu:profile=avx512,ubatch=32`."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ggml_gpu.backend import cpus
from ggml_gpu.backend.registration import Options, chosen_or_nearest
from ggml_gpu.bridge.ggml.abi import Pointer, text_of
from ggml_gpu.core.errors import ArgumentError, OracleError
from ggml_gpu.cpu.profile import profile_named
from ggml_gpu.hosts.llama import libllama
from ggml_gpu.hosts.llama.host import llama_backend
from ggml_gpu.hosts.llama.model import Model, Settings
from ggml_gpu.validate.stock import require_stock_paths, stock_model, stock_settings

GPU, CPU = "gpu", "cpu"
_SWITCH = {"on": True, "off": False}
_MAX_LAYERS = 1 << 16


@dataclass(frozen=True)
class Side:
    device: str = GPU  # or CPU, or the name of another of ggml's devices
    options: Options = field(default_factory=Options)
    settings: Settings = field(default_factory=Settings)
    layers: int = -1  # on the device; the others stay on the CPU

    def resolved(self) -> "Side":
        """With the profile and settings that it will have."""
        library = libllama.library()
        if self.device not in (GPU, CPU):
            _other_device(self.device)
            return self
        if self.device == CPU and not self.options.profile and cpus.loaded_cpu(library).fault:
            return self
        profile = chosen_or_nearest(library, self.options)
        settings = stock_settings(profile, self.settings) if self.device == CPU else self.settings
        if not (self.options.threads or profile.reference):
            settings = replace(settings, threads=cpus.loaded_cpu(library).threads_for(settings.threads))
        options = replace(self.options, profile=profile.name, repack=self.options.repack and profile.extra_buffers)
        return replace(self, options=options, settings=settings)

    def load(self, path: Path) -> Model:
        options = self.options
        if self.device != CPU:
            device = llama_backend(options) if self.device == GPU else _other_device(self.device)
            return Model(path, device, repack=options.repack, gpu_layers=self.layers)
        if not options.profile:
            return Model(path, repack=options.repack)
        profile = profile_named(options.profile)
        try:
            model = stock_model(path, profile, self.settings, options.repack)
        except OracleError as error:
            raise OracleError(f"no CPU here gives this model the bits of its profile: {error}; a GPU can") from None
        with ExitStack() as on_failure:
            on_failure.enter_context(model)
            if profile.reference:
                require_stock_paths(model, profile, self.settings)
            on_failure.pop_all()
        return model


def _whole(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise ValueError("a whole number")
    return int(text)


def _switch(text: str) -> bool:
    if text not in _SWITCH:
        raise ValueError("on or off")
    return _SWITCH[text]


_READERS: dict[str, Callable[[str], Any]] = {
    "threads": _whole,
    "ubatch": _whole,
    "flash": str,
    "cache-type": str,
    "repack": _switch,
    "profile": str,
    "layers": _whole,
    "adapter": str,
    "fuse": _switch,
}
_NOT_FOR = {GPU: (), CPU: ("layers", "adapter", "fuse")}
_NOT_FOR_OTHERS = ("profile", "adapter", "fuse")


def parse_side(text: str) -> Side:
    device, _, listed = text.strip().partition(":")
    device = device.lower() if device.lower() in (GPU, CPU) else device
    known = [name for name in _READERS if name not in _NOT_FOR.get(device, _NOT_FOR_OTHERS)]
    given: dict[str, Any] = {}
    for item in filter(None, map(str.strip, listed.split(","))):
        name, _, value = map(str.strip, item.partition("="))
        name = name.replace("_", "-")
        if name not in known:
            raise ArgumentError(f"side {text!r}: {device} has no setting {name!r}; it has {', '.join(known)}")
        if name in given or not value:
            raise ArgumentError(f"side {text!r}: give {name} once, as {name}=VALUE")
        try:
            given[name] = _READERS[name](value)
        except ValueError as wanted:
            raise ArgumentError(f"side {text!r}: {name} must be {wanted}, not {value!r}") from None
    layers = min(given.pop("layers", -1), _MAX_LAYERS)
    options = Options(**{name: given.pop(name) for name in ("profile", "adapter", "repack", "fuse") if name in given})
    return Side(device, options, Settings(**{name.replace("-", "_"): value for name, value in given.items()}), layers)


def _other_device(name: str) -> Pointer:
    """A llama.cpp whose CPU backend is linked in has not looked for other backends yet."""
    library = libllama.library()
    lib = library.declared
    beside = sorted(library.path.parent.glob("libggml-*.so"))
    files = [bytes(path) for path in beside if not path.name.startswith(("libggml-base", "libggml-cpu"))]
    with library.logging_to(lambda level, text: None):
        for file in filter(None, [os.environb.get(b"GGML_BACKEND_PATH"), *files]):
            if not lib.ggml_backend_dev_by_name(os.fsencode(name)):
                lib.ggml_backend_load(file)
    if device := lib.ggml_backend_dev_by_name(os.fsencode(name)):
        return device
    devices = map(lib.ggml_backend_dev_get, range(lib.ggml_backend_dev_count()))
    names = dict.fromkeys([GPU, CPU, *(text_of(lib.ggml_backend_dev_name(one)) for one in devices)])
    raise ArgumentError(
        f"there is no device {name!r}; the devices are {', '.join(one for one in names if one != 'CPU')}. "
        "To add a backend, set GGML_BACKEND_PATH to its library"
    )
