"""libllama, declared and started."""

import functools
from importlib.resources import files

from ggml_gpu.bridge.ggml import installed
from ggml_gpu.bridge.ggml.abi import ffi
from ggml_gpu.bridge.ggml.library import Library

ffi.cdef(files(__package__).joinpath("llama.h").read_text())


@functools.cache
def library() -> Library:
    loaded = installed.cpu_backend().library
    with loaded.logging_to(lambda level, text: None):
        loaded.declared.llama_backend_init()
    return loaded
