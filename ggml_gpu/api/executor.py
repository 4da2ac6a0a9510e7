"""Running graphs on an adapter in one form of arithmetic. `Device` adds the checks that choose the form."""

import os
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ggml_gpu.api.model import Model
from ggml_gpu.bridge.gguf.header import read_header
from ggml_gpu.bridge.gguf.loader import load_tensors
from ggml_gpu.core.arrays import layout_of
from ggml_gpu.core.dispatch import Dispatch
from ggml_gpu.core.graph import Node
from ggml_gpu.core.tensor import Tensor, Work, graph_of
from ggml_gpu.core.view import View
from ggml_gpu.cpu.profile import checked_threads, profile_named
from ggml_gpu.ops.base import check
from ggml_gpu.ops.conv.products import require_usual_work_buffer
from ggml_gpu.ops.copy import cast, cont
from ggml_gpu.ops.target import Target
from ggml_gpu.ops.tuning import tuning_for
from ggml_gpu.plan.lower import lower
from ggml_gpu.runtime import transfer
from ggml_gpu.runtime.arithmetic import Arithmetic
from ggml_gpu.runtime.gpu import Gpu, require_possible
from ggml_gpu.runtime.program import Program
from ggml_gpu.runtime.routine import scratch_sizes


class Executor:
    def __init__(
        self,
        gpu: Gpu,
        arithmetic: Arithmetic,
        profile: str = "avx2",
        threads: int = 4,
        repack: bool = True,
        fuse: bool = True,
    ) -> None:
        self.gpu = gpu
        self.arithmetic = arithmetic
        hardware = gpu.hardware(arithmetic)
        self.target = Target(
            profile_named(profile), checked_threads(threads), repack, hardware, tuning_for(hardware), fuse
        )

    @property
    def profile(self) -> str:
        return self.target.profile.name

    @property
    def threads(self) -> int:
        return self.target.threads

    @property
    def repack(self) -> bool:
        return self.target.repack

    def playing(self, profile: str, threads: int, repack: bool) -> "Executor":
        """The same adapter and arithmetic, equal to another CPU."""
        return Executor(self.gpu, self.arithmetic, profile, threads, repack)

    def tensor(self, array: ArrayLike, type: str | None = None, *, weight: bool = False) -> Tensor:
        """Copies an array to the GPU. With `type`, it may be uint8 rows of that type's blocks.

        A `weight` multiplies as one from `load_gguf` does.
        """
        data = array.numpy() if isinstance(array, Tensor) and type == array.type else np.asarray(array)
        kind, ne = layout_of(data, type)
        view = View.packed(kind, ne)
        little_endian = np.ascontiguousarray(data, data.dtype.newbyteorder("<"))
        transfer.write(self.gpu, view.memory, 0, little_endian.reshape(-1).view(np.uint8).data)
        return Tensor(self, replace(view, weight=view) if weight else view, data.ndim)

    def load_gguf(self, path: str | os.PathLike[str], progress: Callable[[int, int], object] | None = None) -> Model:
        """Loads every tensor of a file, or of the split model that it is part of.

        `progress` is called with the bytes loaded so far and their total.
        """
        header = read_header(path)
        views = load_tensors(self.gpu, header, progress)
        tensors = {name: Tensor(self, view, len(header.tensors[name].ne)) for name, view in views.items()}
        return Model(tensors, header.metadata)

    def expanded(self, tensor: Tensor) -> Tensor:
        self.compute(tensor)  # or what it waits for would get the bits of the profile below
        # Every CPU expands alike, and this profile may not have the op.
        return cast(Tensor(self.playing("avx2", 1, False), tensor.view, tensor.ndim, tensor.work), "f32")

    def check(self, node: Node) -> None:
        check(node, self.target)

    def compute(self, tensor: Tensor) -> None:
        """Starts the nodes that the tensor waits for, step by step. Each frees what only it still needed.

        A result that fusion never stores stays pending, so it is computed if it is ever read.
        """
        gpu = self.gpu
        with gpu.lock:
            steps = self._steps(tensor)
            # A step may use what an earlier one left in scratch.
            scratch = gpu.reserve(scratch_sizes(one for dispatches, _ in steps for one in dispatches))
            while steps:
                dispatches, stored = steps.popleft()
                Program.of(gpu, self.arithmetic, dispatches).submit()
                for work in stored:
                    assert work.node
                    gpu.hold_back(work.node.out.memory.size)
                    work.node, work.after = None, ()
            scratch.clear()

    def _steps(self, tensor: Tensor) -> deque[tuple[list[Dispatch], list[Work]]]:
        works = tensor.work.pending()
        graph = graph_of(works)
        for node in graph.nodes:  # an impossible result is refused before it is cut into countless pieces
            require_possible(node.out.memory)
        require_usual_work_buffer(graph.nodes, self.target)
        return deque((step.dispatches, [works[index] for index in step.stored]) for step in lower(graph, self.target))

    def read(self, tensor: Tensor) -> NDArray[np.uint8]:
        whole = tensor if tensor.view.contiguous else cont(tensor)
        self.compute(whole)
        data = np.empty(whole.nbytes, np.uint8)
        transfer.read(self.gpu, whole.view.memory, whole.view.offset, data.data)
        return data
