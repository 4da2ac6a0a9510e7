"""Dispatches that are compiled once, and then bound at any number of places."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import wgpu
from wgpu._classes import GPUBuffer, GPUComputePipeline

from ggml_gpu.core.dispatch import ALIGNMENT, Dispatch
from ggml_gpu.core.integers import ceil_div, round_up
from ggml_gpu.core.view import Memory, View, scratch_memory
from ggml_gpu.runtime import native, shaders
from ggml_gpu.runtime.arithmetic import Arithmetic
from ggml_gpu.runtime.gpu import Gpu

_GRID_WIDTH = 32768  # a dimension of a dispatch holds at most 65,535 workgroups

Place = tuple[Memory, int]  # a memory, and an offset in it that is a multiple of ALIGNMENT
Copy = tuple[GPUBuffer, int, GPUBuffer, int, int]  # from, to, and the size


@dataclass(eq=False)
class Placement:
    """A routine that is bound at one place. It keeps all that its launches use alive."""

    routine: "Routine"
    launches: list[native.Launch]
    copies: dict[int, tuple[list[Copy], list[Copy]]]  # that come before and after a launch
    scratch: dict[Memory, Memory]
    _memories: list[Memory]
    _groups: native.BindGroups


class Routine:
    """Its caller holds the GPU's lock."""

    def __init__(self, gpu: Gpu, arithmetic: Arithmetic, dispatches: Iterable[Dispatch]) -> None:
        self._gpu, self.dispatches = gpu, list(dispatches)
        self.counts = Counter([dispatch.shader for dispatch in self.dispatches])
        self.scratch = scratch_sizes(self.dispatches)
        self._memories: dict[Memory, int] = {}  # each with its number
        # For each view: the number of its memory, the start and size of its binding, its dispatch and its name.
        self._ranges: list[tuple[int, int, int, int, str]] = []
        self._kernels: list[tuple[GPUComputePipeline, int, int]] = []
        with native.gpu_errors("preparing a graph"):
            self._prepare(arithmetic)

    def _prepare(self, arithmetic: Arithmetic) -> None:
        gpu, params, groups = self._gpu, bytearray(), []
        for index, dispatch in enumerate(self.dispatches):
            block = shaders.pack_params(dispatch)
            ranges = [(len(params), len(block))]
            params += block + bytes(-len(block) % ALIGNMENT)
            for name, view in dispatch.views.items():
                start, stop = _bound(view)
                number = self._memories.setdefault(view.memory, len(self._memories))
                self._ranges.append((number, start, stop - start, index, name))
                ranges.append((start, stop - start))
            groups.append((gpu.pipelines.layout(len(dispatch.views)), ranges))
            rows = ceil_div(dispatch.groups, _GRID_WIDTH)
            self._kernels.append((gpu.pipelines.get(dispatch, arithmetic), ceil_div(dispatch.groups, rows), rows))
        usage = wgpu.BufferUsage.UNIFORM | wgpu.BufferUsage.COPY_DST
        uniform = gpu.device.create_buffer(size=max(len(params), ALIGNMENT), usage=usage)
        native.write_buffer(gpu.device, uniform, 0, memoryview(params))
        self._binder = native.Binder(gpu.device, uniform, groups)

    def place(self, places: Mapping[Memory, Place]) -> Placement:
        """Binds the views of each memory in `places` at that place, and those of any other where they are."""
        gpu, limit = self._gpu, self._gpu.buffer_size
        scratch = gpu.reserve(self.scratch)
        found = [places.get(memory) or (scratch.get(memory, memory), 0) for memory in self._memories]
        memories = [memory for memory, _ in found]
        allocated = {memory: gpu.allocate(memory) for memory in set(memories)}
        bases = [(allocated[memory], offset) for memory, offset in found]
        bound = []
        copies: dict[int, tuple[list[Copy], list[Copy]]] = {}
        for number, start, size, index, name in self._ranges:
            buffers, offset = bases[number]
            offset += start
            if offset % limit + size <= limit:
                bound.append((buffers[offset // limit], offset % limit))
                continue
            # A view that straddles two buffers is copied into one, and back if it is written.
            memories += gpu.reserve({scratch_memory(f"joined {name}"): size}).values()
            joined, done = gpu.allocate(memories[-1])[0], 0
            before, after = copies.setdefault(index, ([], []))
            for buffer, at, length in gpu.pieces(found[number][0], offset, offset + size):
                before.append((buffer, at, joined, done, length))
                if name in self.dispatches[index].writes:
                    after.append((joined, done, buffer, at, length))
                done += length
            bound.append((joined, 0))
        with native.gpu_errors("preparing a graph"):
            groups = self._binder.bind(bound)
        launches = list(zip(self._kernels, groups.handles, self.dispatches, strict=True))
        return Placement(self, launches, copies, scratch, memories, groups)


def _bound(view: View) -> tuple[int, int]:
    """Where the view's binding starts and stops."""
    return view.offset // ALIGNMENT * ALIGNMENT, round_up(view.offset + max(view.extent, 1), 16)


def scratch_sizes(dispatches: Iterable[Dispatch]) -> dict[Memory, int]:
    sizes: dict[Memory, int] = {}
    for dispatch in dispatches:
        for view in dispatch.views.values():
            if view.memory.scratch:
                sizes[view.memory] = max(sizes.get(view.memory, 0), _bound(view)[1])
    return sizes
