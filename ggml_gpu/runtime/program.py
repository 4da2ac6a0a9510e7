"""Launches in order, ready to be submitted any number of times."""

import functools
from collections import Counter
from collections.abc import Collection, Sequence

from wgpu._classes import GPUCommandBuffer, GPUCommandEncoder

from ggml_gpu.core.dispatch import Dispatch
from ggml_gpu.runtime import native
from ggml_gpu.runtime.arithmetic import Arithmetic
from ggml_gpu.runtime.gpu import Gpu
from ggml_gpu.runtime.routine import Copies, Placement, Routine

Commands = GPUCommandBuffer


class Program:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._placements: list[Placement] = []
        self._kernels: list[native.Kernel] = []
        self._groups: list[native.Handle] = []
        self._copies: dict[int, Copies] = {}

    @staticmethod
    def of(gpu: Gpu, arithmetic: Arithmetic, dispatches: Sequence[Dispatch]) -> "Program":
        """For dispatches whose views are where they will be used."""
        program = Program(gpu)
        with gpu.lock:
            program.append(Routine(gpu, arithmetic, dispatches).place()[0])
        return program

    def __len__(self) -> int:
        return len(self._kernels)

    def append(self, placement: Placement, skipped: Collection[int] = ()) -> None:
        self._placements.append(placement)
        if not skipped and not placement.copies:
            self._kernels += placement.kernels
            self._groups += placement.groups
            return
        for index, kernel in enumerate(placement.kernels):
            if index not in skipped:
                if index in placement.copies:
                    self._copies[len(self)] = placement.copies[index]
                self._kernels.append(kernel)
                self._groups.append(placement.groups[index])

    @functools.cached_property
    def counts(self) -> Counter[str]:
        return Counter([kernel[-1].variant.shader for kernel in self._kernels])

    def record(self, part: slice = slice(None), encoder: GPUCommandEncoder | None = None) -> Commands:
        """Commands for some of the launches, after whatever the encoder holds. They are good for one submission."""
        start, stop, _ = part.indices(len(self))
        with native.gpu_errors("recording a graph"):
            encoder = encoder or self._gpu.device.create_command_encoder()
            for index, (before, after) in self._copies.items():
                if start <= index < stop:
                    for end, copies in ((index, before), (index + 1, after)):
                        self._record_pass(encoder, start, end)
                        start = end
                        for copy in copies:
                            encoder.copy_buffer_to_buffer(*copy)
            self._record_pass(encoder, start, stop)
            return encoder.finish()

    def _record_pass(self, encoder: GPUCommandEncoder, start: int, stop: int) -> None:
        launches = zip(self._kernels[start:stop], self._groups[start:stop], strict=True)
        if start < stop and self._gpu.stopwatch:
            self._gpu.stopwatch.record(encoder, list(launches))
        elif start < stop:
            native.record_pass(encoder, [launches])

    def submit(self, commands: Commands | None = None) -> None:
        """Starts the work, from commands recorded earlier if they are given."""
        with self._gpu.lock, native.gpu_errors("running a graph"):
            self._gpu.submit(commands or self.record())
            self._gpu.dispatched.update(self.counts)
