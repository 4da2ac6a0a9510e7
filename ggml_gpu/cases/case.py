"""A case: a small graph that runs alike on the GPU and on the real ggml."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.core.arrays import layout_of
from ggml_gpu.core.errors import DeviceError
from ggml_gpu.core.graph import Node
from ggml_gpu.core.tensor import Engine, Tensor, graph_of
from ggml_gpu.core.view import View
from ggml_gpu.cpu.profile import Setup, profile_named
from ggml_gpu.ops import api
from ggml_gpu.runtime.gpu import Gpu

# A builder's first argument has `tensor` and every op.
Builder = Callable[[Any, Inputs], Any]


class GpuEngine(Engine, Protocol):
    """An adapter in one form of arithmetic."""

    gpu: Gpu

    def playing(self, profile: str, threads: int, repack: bool) -> Engine: ...


class _WithOps:
    def __init__(self, engine: Engine) -> None:
        self.tensor = engine.tensor
        self.arange = partial(api.arange, engine)

    def __getattr__(self, op: str) -> Any:
        return getattr(api, op)


class _Shapes:
    """An engine that builds graphs, and has no values."""

    def tensor(self, array: ArrayLike, type: str | None = None, *, weight: bool = False) -> Tensor:
        data = np.asarray(array)
        view = View.packed(*layout_of(data, type))
        return Tensor(self, replace(view, weight=view) if weight else view, data.ndim)

    def check(self, node: Node) -> None:
        pass

    def read(self, tensor: Tensor) -> NDArray[np.uint8]:
        return np.zeros(tensor.nbytes, np.uint8)

    def expanded(self, tensor: Tensor) -> Tensor:
        return api.cast(tensor, "f32")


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
    def title(self) -> str:
        """It names one graph with its inputs, threads and repack, under any profile."""
        return f"{self.group} {self.detail} {self.kind}"

    @property
    def name(self) -> str:
        return f"{self.profile} {self.title}"

    @property
    def setup(self) -> Setup:
        return Setup(profile_named(self.profile), self.threads, self.repack)

    def graph(self, engine: Any) -> Any:
        return self.build(engine, Inputs(f"{self.group} {self.detail}", self.kind))

    def nodes(self) -> list[Node]:
        return list(graph_of(self.graph(_WithOps(_Shapes())).work.pending()).nodes)

    def gpu_graph(self, engine: GpuEngine) -> Tensor:
        result: Tensor = self.graph(_WithOps(engine.playing(self.profile, self.threads, self.repack)))
        return result

    def on_gpu(self, engine: GpuEngine) -> NDArray[Any]:
        before = engine.gpu.dispatched.total()
        result = self.gpu_graph(engine).numpy()
        if engine.gpu.dispatched.total() == before:
            raise DeviceError(f"the case {self.name!r} gave the GPU no work")
        return result
