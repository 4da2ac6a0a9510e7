"""Dispatches that are compiled once, and then bound at any number of places."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

import wgpu
from wgpu._classes import GPUBuffer

from ggml_gpu.core.dispatch import ALIGNMENT, Dispatch
from ggml_gpu.core.integers import ceil_div, round_up
from ggml_gpu.core.view import Memory, View, scratch_memory
from ggml_gpu.runtime import native, shaders
from ggml_gpu.runtime.arithmetic import Arithmetic
from ggml_gpu.runtime.gpu import Gpu

_GRID_WIDTH = 32768  # a dimension of a dispatch holds at most 65,535 workgroups

Place = tuple[Memory, int]  # a memory, and an offset in it that is a multiple of ALIGNMENT
Copy = tuple[GPUBuffer, int, GPUBuffer, int, int]  # from, to, and the size
Copies = tuple[list[Copy], list[Copy]]  # that come before and after a dispatch


@dataclass(eq=False)
class Placement:
    """A routine that is bound at one place."""

    kernels: list[native.Kernel]
    groups: list[native.Handle]  # one for each kernel
    copies: dict[int, Copies]  # by kernel
    scratch: dict[Memory, Memory]
    held: object  # what the groups need to stay valid


class _Bindings(NamedTuple):
    """Those of one dispatch."""

    descriptor: native.Handle
    # For each view: its entry in the descriptor, the number of its memory, and its start and size.
    ranges: list[tuple[native.Handle, int, int, int]]
    places: Callable[[Sequence[Place]], Hashable]  # picks those of its memories


class Routine:
    """Its caller holds the GPU's lock."""

    def __init__(self, gpu: Gpu, arithmetic: Arithmetic, dispatches: Sequence[Dispatch]) -> None:
        self._gpu = gpu
        self.scratch = scratch_sizes(dispatches)
        self._memories: dict[Memory, int] = {}  # each with its number
        self._kernels: list[native.Kernel] = []
        self._bindings: list[_Bindings] = []
        blocks = list(map(shaders.pack_params, dispatches))
        params = b"".join(block + bytes(-len(block) % ALIGNMENT) for block in blocks)
        with native.gpu_errors("preparing a graph"):
            usage = wgpu.BufferUsage.UNIFORM | wgpu.BufferUsage.COPY_DST
            uniform = gpu.device.create_buffer(size=max(len(params), ALIGNMENT), usage=usage)
            native.write_buffer(gpu.device, uniform, 0, memoryview(params))
        self._descriptors = native.Descriptors(uniform, sum(len(one.views) + 1 for one in dispatches))
        offset = 0
        for dispatch, block in zip(dispatches, blocks, strict=True):
            self._add(dispatch, arithmetic, offset, len(block))
            offset += round_up(len(block), ALIGNMENT)

    def _add(self, dispatch: Dispatch, arithmetic: Arithmetic, params_offset: int, params_size: int) -> None:
        pipelines, memories, ranges, numbers = self._gpu.pipelines, self._memories, [], []
        count = len(dispatch.views)
        descriptor, entries = self._descriptors.add(pipelines.layout(count), count, params_offset, params_size)
        for binding, view in enumerate(dispatch.views.values(), 1):
            start, stop = _bound(view)
            entry, number = entries[binding], memories.setdefault(view.memory, len(memories))
            entry.binding, entry.size = binding, stop - start
            ranges.append((entry, number, start, stop - start))
            numbers.append(number)
        self._bindings.append(_Bindings(descriptor, ranges, itemgetter(*numbers)))
        rows = ceil_div(dispatch.groups, _GRID_WIDTH)
        self._kernels.append((pipelines.get(dispatch, arithmetic), ceil_div(dispatch.groups, rows), rows, dispatch))

    def place(self, moved: Sequence[Memory] = (), places: Iterable[Sequence[Place]] = ((),)) -> list[Placement]:
        """For each list of places, binds the views of the memories in `moved` there, and any others where they are.

        Dispatches that then bind the same bytes share a bind group, as half of them do from layer to layer.
        """
        gpu, limit = self._gpu, self._gpu.buffer_size
        scratch, buffers = gpu.reserve(self.scratch), _Buffers(gpu)
        fixed = [(scratch.get(memory, memory), 0) for memory in self._memories]
        indices = {memory: index for index, memory in enumerate(moved)}
        order = [indices.get(memory, len(moved) + number) for memory, number in self._memories.items()]
        made: list[dict[Hashable, native.Handle]] = [{} for _ in self._bindings]
        placements = []
        with native.gpu_errors("preparing a graph"), native.BindGroups(gpu.device) as owner:
            for given in places:
                found = list(map([*given, *fixed].__getitem__, order))
                placement = Placement(self._kernels, [], {}, scratch, (owner, buffers, self._descriptors))
                for index, (descriptor, ranges, pick) in enumerate(self._bindings):
                    if (group := made[index].get(key := pick(found))) is None:
                        for entry, number, start, size in ranges:
                            memory, offset = found[number]
                            part, offset = divmod(offset + start, limit)
                            if offset + size <= limit:
                                entry.buffer, entry.offset = buffers[memory][part], offset
                            else:
                                self._join(placement, index, entry, memory, part * limit + offset, buffers)
                        group = owner.create(descriptor)
                        if index not in placement.copies:
                            made[index][key] = group
                    placement.groups.append(group)
                placements.append(placement)
        return placements

    def _join(
        self, placement: Placement, index: int, entry: native.Handle, memory: Memory, start: int, buffers: "_Buffers"
    ) -> None:
        """A view that straddles two buffers is copied into one, and back if it is written."""
        gpu, dispatch = self._gpu, self._kernels[index][-1]
        name = list(dispatch.views)[entry.binding - 1]
        (joined,) = gpu.reserve({scratch_memory(f"joined {name}"): entry.size}).values()
        entry.buffer, entry.offset = buffers[joined][0], 0
        before, after = placement.copies.setdefault(index, ([], []))
        whole, done = gpu.allocate(joined)[0], 0
        for buffer, offset, size in gpu.pieces(memory, start, start + entry.size):
            before.append((buffer, offset, whole, done, size))
            if name in dispatch.writes:
                after.append((whole, done, buffer, offset, size))
            done += size


class _Buffers(dict[Memory, list[native.Handle]]):
    """The handles of each memory's buffers. It keeps those memories alive."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu

    def __missing__(self, memory: Memory) -> list[native.Handle]:
        self[memory] = list(map(native.handle_of, self._gpu.allocate(memory)))
        return self[memory]


def _bound(view: View) -> tuple[int, int]:
    """Where the view's binding starts and stops."""
    return view.offset & -ALIGNMENT, (view.offset + (view.extent or 1) + 15) & -16


def scratch_sizes(dispatches: Iterable[Dispatch]) -> dict[Memory, int]:
    sizes: dict[Memory, int] = {}
    for view in (view for dispatch in dispatches for view in dispatch.views.values() if view.memory.scratch):
        sizes[view.memory] = max(sizes.get(view.memory, 0), _bound(view)[1])
    return sizes
