"""The front door of the Python API."""

import os
from collections.abc import Callable

from ggml_gpu.api.executor import Executor
from ggml_gpu.api.model import Model
from ggml_gpu.bridge.gguf.header import read_header
from ggml_gpu.bridge.gguf.loader import load_tensors
from ggml_gpu.cases.qualify import qualified_arithmetic
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.cpu.profile import checked_threads, profile_named
from ggml_gpu.runtime.adapters import choose_adapter
from ggml_gpu.runtime.gpu import open_gpu


class Device(Executor):
    """A GPU that gives the bits of one CPU build (`profile`) running `threads` threads.

    `adapter` is an index or part of a name from `ggml-gpu doctor`. Without `repack`, model weights multiply as
    they do in llama.cpp with `use_extra_bufts` off. `arithmetic="integer"` trusts no float instruction.
    Without `fuse`, each op runs alone, which changes no bit.
    """

    def __init__(
        self,
        profile: str = "avx2",
        threads: int = 4,
        adapter: int | str | None = None,
        repack: bool = True,
        *,
        arithmetic: str | None = None,
        fuse: bool = True,
    ) -> None:
        # A wrong setting is reported before the slow first check of an adapter.
        profile_named(profile)
        checked_threads(threads)
        gpu = open_gpu(choose_adapter(adapter))
        super().__init__(gpu, qualified_arithmetic(gpu, Executor, arithmetic), profile, threads, repack, fuse)

    def load_gguf(self, path: str | os.PathLike[str], progress: Callable[[int, int], object] | None = None) -> Model:
        """Loads every tensor of a file, or of the split model that it is part of.

        `progress` is called with the bytes loaded so far and their total.
        """
        header = read_header(path)
        views = load_tensors(self.gpu, header, progress)
        tensors = {name: Tensor(self, view, len(header.tensors[name].ne)) for name, view in views.items()}
        return Model(tensors, header.metadata)

    def __repr__(self) -> str:
        return f"Device(profile={self.profile!r}, threads={self.threads}, adapter={self.gpu.adapter.name!r})"
