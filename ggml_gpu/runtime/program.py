"""Dispatches made ready to run, any number of times."""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple

import wgpu

from ggml_gpu.core.graph import Dispatch, ceil_div, round_up
from ggml_gpu.core.view import View
from ggml_gpu.runtime import native, shaders
from ggml_gpu.runtime.arithmetic import Arithmetic
from ggml_gpu.runtime.gpu import Gpu
from ggml_gpu.runtime.grids import with_grid
from ggml_gpu.runtime.shaders import ALIGNMENT


class _Copy(NamedTuple):
    source: Any
    source_offset: int
    destination: Any
    destination_offset: int
    size: int

    def reversed(self) -> "_Copy":
        return _Copy(self.destination, self.destination_offset, self.source, self.source_offset, self.size)


class Program:
    def __init__(self, gpu: Gpu, arithmetic: Arithmetic, dispatches: Iterable[Dispatch]) -> None:
        self._gpu = gpu
        work = [with_grid(gpu, dispatch) for dispatch in dispatches if dispatch.groups]
        self.counts = Counter(dispatch.shader for dispatch in work)
        self._held: list[Any] = []  # the buffers that the bind groups name
        with gpu.lock, native.gpu_errors("preparing a graph"):
            self._reserve_scratch(work)
            steps = self._prepare(work, arithmetic) if work else []
        self._steps = steps

    def __len__(self) -> int:
        return len(self._steps)

    def _reserve_scratch(self, work: list[Dispatch]) -> None:
        """Largest first, so that each name needs one buffer."""
        scratch = {view.memory for dispatch in work for view in dispatch.views.values() if view.memory.scratch}
        for memory in sorted(scratch, key=lambda memory: -memory.size):
            self._gpu.allocate(memory)

    def _prepare(self, work: list[Dispatch], arithmetic: Arithmetic) -> list[Any]:
        gpu = self._gpu
        params = [shaders.pack_params(dispatch) for dispatch in work]
        data = b"".join(block.ljust(round_up(len(block), ALIGNMENT), b"\0") for block in params)
        uniform = gpu.device.create_buffer(size=len(data), usage=wgpu.BufferUsage.UNIFORM | wgpu.BufferUsage.COPY_DST)
        gpu.device.queue.write_buffer(uniform, 0, data)

        steps: list[Any] = []
        offset = 0
        for dispatch, block in zip(work, params, strict=True):
            ranges = [(uniform, offset, len(block))]
            offset += round_up(len(block), ALIGNMENT)
            write_back = []
            for name, view in dispatch.views.items():
                bound, copies = self._bind(name, view)
                ranges.append(bound)
                steps += copies
                if name.startswith("out"):
                    write_back += [copy.reversed() for copy in copies]
            self._held += [buffer for buffer, _, _ in ranges]
            group = native.bind_group(gpu.device, gpu.layout(len(dispatch.views)), ranges)
            rows = ceil_div(dispatch.groups, shaders.GRID_WIDTH)
            steps.append(
                native.Launch(
                    gpu.pipeline(dispatch, arithmetic), group, ceil_div(dispatch.groups, rows), rows, dispatch
                )
            )
            steps += write_back
        return steps

    def _bind(self, name: str, view: View) -> tuple[tuple[Any, int, int], list[_Copy]]:
        """The range to bind for a view. One that straddles two buffers is first copied into one."""
        start = view.offset // ALIGNMENT * ALIGNMENT
        stop = round_up(view.offset + max(view.extent, 1), 16)
        pieces = list(self._gpu.pieces(view.memory, start, stop))
        if len(pieces) == 1:
            return pieces[0], []
        joined = self._gpu.scratch(f"joined {name}", stop - start)
        copies, done = [], 0
        for buffer, offset, size in pieces:
            copies.append(_Copy(buffer, offset, joined, done, size))
            done += size
        return (joined, 0, done), copies

    def record(self, part: slice = slice(None), encoder: Any = None) -> Any:
        """A command buffer for some of the steps, after whatever the encoder holds. It is good for one submission."""
        with native.gpu_errors("recording a graph"):
            encoder = encoder or self._gpu.device.create_command_encoder()
            for kind, steps in groupby(self._steps[part], type):
                if kind is _Copy:
                    for copy in steps:
                        encoder.copy_buffer_to_buffer(*copy)
                elif self._gpu.stopwatch:
                    self._gpu.stopwatch.record(encoder, list(steps))
                else:
                    native.record_pass(encoder, [steps])
            return encoder.finish()

    def run(self, commands: Any = None) -> None:
        """Starts the work, from commands recorded earlier if they are given."""
        with self._gpu.lock, native.gpu_errors("running a graph"):
            self._gpu.submit(commands or self.record())
            self._gpu.dispatched.update(self.counts)
