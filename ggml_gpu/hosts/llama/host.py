"""llama.cpp as the backend's host, and `register` for llama_cpp."""

import atexit
import functools
import logging
import re

from ggml_gpu.backend.host import Host
from ggml_gpu.backend.plugin import backend_of_exec
from ggml_gpu.backend.registration import Options, announce, backend_for, clear_the_way
from ggml_gpu.backend.tables import NAME, Backend
from ggml_gpu.hosts import rpc
from ggml_gpu.hosts.llama import libllama
from ggml_gpu.hosts.llama.admission import Admission

log = logging.getLogger(__name__)

# A projector's names start with the letter of its medium.
_MODEL_WEIGHT = re.compile(r"((enc|dec)\.)?(blk\.\d|output|token_embd|cls).*(?<!\.lora_[ab])")

LLAMA = Host(
    kept_backends=frozenset({rpc.BACKEND}),
    is_remote=rpc.is_remote,
    is_server=rpc.is_server,
    is_model_weight=lambda name: bool(_MODEL_WEIGHT.fullmatch(name)),
    admission=Admission,
)


def llama_backend(options: Options) -> Backend:
    """A device of libllama that only the models that name it will use."""
    return backend_for(libllama.library(), LLAMA, options)


def register(
    profile: str | None = None,
    threads: int | None = None,
    adapter: int | str | None = None,
    repack: bool = True,
    *,
    fuse: bool = True,
) -> Backend:
    """Makes `llama_cpp.Llama(path, n_gpu_layers=-1)` run here, from now on.

    The profile is by default that of llama_cpp's CPU backend, and the threads are those that its CPU gets.
    They hold for the layers that stay on the CPU too. With `repack` off, no weight is repacked, whatever a model asks.
    """
    library, options = libllama.library(), Options(profile, threads, adapter, repack, fuse)
    if started := backend_of_exec(library, options):
        return started
    backend = llama_backend(options)
    clear_the_way(library, backend)
    library.declared.ggml_backend_register(backend.registry)
    announce(backend)
    _report_at_exit(backend)
    return backend


@functools.cache
def _report_at_exit(backend: Backend) -> None:
    atexit.register(lambda: log.warning("%s: %s", NAME, backend.tally) if backend.tally else None)
