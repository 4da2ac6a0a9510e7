"""This machine's own ggml: the one in the llama.cpp that `import llama_cpp` loads."""

import functools
import importlib.util
import os
from pathlib import Path

from ggml_gpu.bridge.ggml.backend import CpuBackend
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.core.errors import UnsupportedError


def library_path() -> Path | None:
    if folder := os.environ.get("LLAMA_CPP_LIB_PATH"):
        return Path(folder, "libllama.so").absolute()
    package = importlib.util.find_spec("llama_cpp")
    return next(Path(package.origin).with_name("lib").glob("libllama.*"), None) if package and package.origin else None


@functools.cache
def cpu_backend() -> CpuBackend:
    """The one that it came with, even after another has been put in its place.

    Every symbol is found through libllama. A wheel's copy of libggml, opened by its path, would be a second one.
    """
    path = library_path()
    if not path:
        raise UnsupportedError("this needs llama.cpp; install it with: pip install 'ggml-gpu[llama]'")
    try:
        library = Library(path)
    except OSError as error:
        raise UnsupportedError(f"cannot load llama.cpp: {error}") from None
    with library.logging_to(lambda level, text: None):
        if not library.declared.ggml_backend_reg_by_name(b"CPU"):
            library.declared.ggml_backend_load_all_from_path(bytes(path.parent))
    return CpuBackend.loaded_by(library)
