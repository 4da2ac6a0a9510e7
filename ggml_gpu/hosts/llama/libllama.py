"""Finding and loading libllama."""

import functools
import importlib.util
import os
from importlib.resources import files
from pathlib import Path

from ggml_gpu.bridge.ggml.abi import ffi
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.core.errors import UnsupportedError

ffi.cdef(files(__package__).joinpath("llama.h").read_text())


def library_path() -> Path | None:
    """The libllama that `import llama_cpp` loads."""
    if folder := os.environ.get("LLAMA_CPP_LIB_PATH"):
        return Path(folder, "libllama.so").absolute()
    package = importlib.util.find_spec("llama_cpp")
    return next(Path(package.origin).with_name("lib").glob("libllama.*"), None) if package and package.origin else None


@functools.cache
def library() -> Library:
    """Every symbol is found through libllama. A wheel's copy of libggml, opened by its path, would be a second one."""
    path = library_path()
    if not path:
        raise UnsupportedError("this needs llama.cpp; install it with: pip install 'ggml-gpu[llama]'")
    loaded = Library(path)
    with loaded.logging_to(lambda level, text: None):
        if not loaded.declared.ggml_backend_reg_by_name(b"CPU"):
            loaded.declared.ggml_backend_load_all_from_path(bytes(path.parent))
        loaded.declared.llama_backend_init()
    return loaded
