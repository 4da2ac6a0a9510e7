"""The front door of the Python API."""

from ggml_gpu.api.executor import Executor
from ggml_gpu.cases.cpus import resolved
from ggml_gpu.cases.qualify import qualified_arithmetic
from ggml_gpu.cpu.profile import checked_threads
from ggml_gpu.runtime.adapters import choose_adapter
from ggml_gpu.runtime.gpu import open_gpu


class Device(Executor):
    """A GPU that gives the bits of one CPU build (`profile`) running `threads` threads.

    The profile "native" is that of this machine's own ggml, which is measured.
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
        profile = resolved(profile).name
        checked_threads(threads)
        gpu = open_gpu(choose_adapter(adapter))
        super().__init__(gpu, qualified_arithmetic(gpu, Executor, arithmetic), profile, threads, repack, fuse)

    def __repr__(self) -> str:
        return f"Device(profile={self.profile!r}, threads={self.threads}, adapter={self.gpu.adapter.name!r})"
