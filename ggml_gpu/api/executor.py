"""Running graphs on an adapter in one form of arithmetic. `Device` adds the checks that choose the form."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ggml_gpu.core.errors import ArgumentError
from ggml_gpu.core.graph import Graph, Target
from ggml_gpu.core.tensor import Tensor, Work, graph_of
from ggml_gpu.core.types import BY_DTYPE, Type, type_named
from ggml_gpu.core.view import View
from ggml_gpu.cpu.profile import checked_threads, profile_named
from ggml_gpu.ops.base import Plan, expect
from ggml_gpu.ops.copy import cont
from ggml_gpu.plan import fusion
from ggml_gpu.runtime import transfer
from ggml_gpu.runtime.arithmetic import Arithmetic
from ggml_gpu.runtime.gpu import Gpu
from ggml_gpu.runtime.program import Program


class Executor:
    def __init__(
        self, gpu: Gpu, arithmetic: Arithmetic, profile: str, threads: int, repack: bool, fuse: bool = True
    ) -> None:
        self.gpu = gpu
        self.arithmetic = arithmetic
        self.target = Target(profile_named(profile), checked_threads(threads), repack, gpu.hardware(arithmetic), fuse)

    @property
    def profile(self) -> str:
        return self.target.profile.name

    @property
    def threads(self) -> int:
        return self.target.threads

    @property
    def repack(self) -> bool:
        return self.target.repack

    def tensor(self, array: ArrayLike, type: str | None = None, *, weight: bool = False) -> Tensor:
        """Copies an array to the GPU. With `type`, it may be uint8 rows of that type's blocks.

        A `weight` multiplies as one from `load_gguf` does.
        """
        data = np.asarray(array)
        kind, ne = layout_of(data, type)
        view = View.packed(kind, ne)
        little_endian = np.ascontiguousarray(data, data.dtype.newbyteorder("<"))
        transfer.write(self.gpu, view.memory, 0, little_endian.reshape(-1).view(np.uint8).data)
        return Tensor(self, replace(view, weight=view) if weight else view, data.ndim)

    def program(self, graph: Graph, target: Target | None = None) -> Program:
        return Program(self.gpu, self.arithmetic, fusion.dispatches(graph, target or self.target))

    def compute(self, tensor: Tensor) -> None:
        """Starts the nodes that the tensor waits for. Each frees what only it still needed.

        A result that fusion never stores stays pending, so it is computed if it is ever read.
        """
        with self.gpu.lock:
            for plan, stored in self._steps(tensor.work.pending()):
                for work in stored:  # a result with no room is refused before it is cut into pieces
                    assert work.node
                    self.gpu.allocate(work.node.out.memory)
                Program(self.gpu, self.arithmetic, plan).run()
                for work in stored:
                    assert work.node
                    self.gpu.hold_back(work.node.out.memory.size)
                    work.node, work.after = None, ()

    def _steps(self, works: list[Work]) -> Iterator[tuple[Plan, list[Work]]]:
        """Lets go of each step as it is taken."""
        queue = deque((plan, [works[i] for i in stored]) for plan, stored in fusion.steps(graph_of(works), self.target))
        works.clear()
        while queue:
            yield queue.popleft()

    def read(self, tensor: Tensor) -> NDArray[np.uint8]:
        whole = tensor if tensor.view.contiguous else cont(tensor)
        self.compute(whole)
        data = np.empty(whole.nbytes, np.uint8)
        transfer.read(self.gpu, whole.view.memory, whole.view.offset, data.data)
        return data


def layout_of(data: NDArray[np.generic], type: str | None) -> tuple[Type, tuple[int, ...]]:
    """The type and ne of the tensor that an array stands for."""
    expect(data.ndim <= 4, f"a tensor has at most 4 dimensions, and this array has {data.ndim}")
    ne = data.shape[::-1] or (1,)
    if type is None:
        if data.dtype.name not in BY_DTYPE:
            raise ArgumentError(f"ggml has no type for {data.dtype.name}; convert the array, or name its blocks' type")
        return BY_DTYPE[data.dtype.name], ne
    kind = type_named(type)
    if data.dtype.name == kind.dtype:
        return kind, ne
    expect(data.dtype == np.uint8, f"a {kind.name} tensor is made from uint8 rows of blocks, not {data.dtype.name}")
    expect(ne[0] % kind.size == 0, f"rows of {ne[0]} bytes are not whole {kind.name} blocks of {kind.size} bytes")
    return kind, (ne[0] // kind.size * kind.block, *ne[1:])
