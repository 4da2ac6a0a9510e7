"""llama.cpp as the backend's host, and `register` for llama_cpp."""

from ggml_gpu.backend.host import Host
from ggml_gpu.backend.registration import Options, announce, backend_for, remove_other_devices
from ggml_gpu.backend.tables import Backend
from ggml_gpu.hosts import rpc
from ggml_gpu.hosts.llama import libllama

LLAMA = Host(
    probed_ops=frozenset({"flash_attn_ext", "dsv4_hc_pre", "dsv4_hc_comb", "dsv4_hc_post", "top_k_mask"}),
    kept_backends=frozenset({rpc.BACKEND}),
    is_remote=rpc.is_remote,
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

    The profile is by default that of llama_cpp's CPU backend, and the threads are those that llama.cpp uses.
    Turn `repack` off to equal a CPU run with `use_extra_bufts` off.
    """
    library = libllama.library()
    backend = llama_backend(Options(profile, threads, adapter, repack, fuse))
    remove_other_devices(library, LLAMA)
    library.declared.ggml_backend_register(backend.registry)
    announce(backend)
    return backend
