"""A case: a small graph that runs alike on the GPU and on the real ggml."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from numpy.typing import NDArray

from ggml_gpu.bridge.ggml.oracle import Oracle, oracle_for
from ggml_gpu.bridge.ggml.oracle_2023 import Oracle2023
from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.core.errors import DeviceError
from ggml_gpu.core.tensor import Engine, Tensor
from ggml_gpu.ops import api
from ggml_gpu.runtime.gpu import Gpu

# A builder's first argument has `tensor` and every op.
Builder = Callable[[Any, Inputs], Any]


class GpuEngine(Engine, Protocol):
    """An adapter in one form of arithmetic."""

    gpu: Gpu

    def playing(self, profile: str, threads: int, repack: bool) -> Engine: ...


class _OnGpu:
    def __init__(self, engine: Engine) -> None:
        self.tensor = engine.tensor
        self.arange = partial(api.arange, engine)

    def __getattr__(self, op: str) -> Any:
        return getattr(api, op)


@dataclass(frozen=True)
class Case:
    group: str
    detail: str
    build: Builder
    kind: str = "random"  # of its inputs
    profile: str = "avx2"
    threads: int = 4
    repack: bool = True
    quick: bool = False  # whether it is one of those that a new adapter or driver must pass

    @property
    def name(self) -> str:
        return f"{self.profile} {self.group} {self.detail} {self.kind}"

    def graph(self, engine: Any) -> Any:
        return self.build(engine, Inputs(f"{self.group} {self.detail}", self.kind))

    def gpu_graph(self, engine: GpuEngine) -> Tensor:
        result: Tensor = self.graph(_OnGpu(engine.playing(self.profile, self.threads, self.repack)))
        return result

    def on_gpu(self, engine: GpuEngine) -> NDArray[Any]:
        before = engine.gpu.dispatched.total()
        result = self.gpu_graph(engine).numpy()
        if engine.gpu.dispatched.total() == before:
            raise DeviceError(f"the case {self.name!r} gave the GPU no work")
        return result

    def oracle(self) -> Oracle | Oracle2023:
        return oracle_for(self.profile, self.threads, self.repack)

    def on_cpu(self) -> NDArray[Any]:
        with self.oracle() as oracle:
            return oracle.read(self.graph(oracle))
