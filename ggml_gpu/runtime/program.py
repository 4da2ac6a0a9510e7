"""Launches in order, ready to be submitted any number of times."""

import functools
from collections import Counter
from collections.abc import Collection, Iterable

from wgpu._classes import GPUCommandBuffer, GPUCommandEncoder

from ggml_gpu.core.dispatch import Dispatch
from ggml_gpu.runtime import native
from ggml_gpu.runtime.arithmetic import Arithmetic
from ggml_gpu.runtime.gpu import Gpu
from ggml_gpu.runtime.routine import Copy, Placement, Routine

Commands = GPUCommandBuffer


class Program:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._placements: list[Placement] = []
        self._launches: list[native.Launch] = []
        self._copies: dict[int, tuple[list[Copy], list[Copy]]] = {}

    @staticmethod
    def of(gpu: Gpu, arithmetic: Arithmetic, dispatches: Iterable[Dispatch]) -> "Program":
        """For dispatches whose views are where they will be used."""
        program = Program(gpu)
        with gpu.lock:
            program.append(Routine(gpu, arithmetic, dispatches).place({}))
        return program

    def __len__(self) -> int:
        return len(self._launches)

    def append(self, placement: Placement, skipped: Collection[int] = ()) -> None:
        self._placements.append(placement)
        if not skipped and not placement.copies:
            self._launches += placement.launches
            return
        for index, launch in enumerate(placement.launches):
            if index not in skipped:
                if index in placement.copies:
                    self._copies[len(self)] = placement.copies[index]
                self._launches.append(launch)

    @functools.cached_property
    def counts(self) -> Counter[str]:
        return Counter([dispatch.variant.shader for _, _, dispatch in self._launches])

    def record(self, part: slice = slice(None), encoder: GPUCommandEncoder | None = None) -> Commands:
        """Commands for some of the launches, after whatever the encoder holds. They are good for one submission."""
        start, stop, _ = part.indices(len(self))
        with native.gpu_errors("recording a graph"):
            encoder = encoder or self._gpu.device.create_command_encoder()
            for index, (before, after) in self._copies.items():
                if start <= index < stop:
                    for end, copies in ((index, before), (index + 1, after)):
                        self._record_pass(encoder, self._launches[start:end])
                        start = end
                        for copy in copies:
                            encoder.copy_buffer_to_buffer(*copy)
            self._record_pass(encoder, self._launches[start:stop])
            return encoder.finish()

    def _record_pass(self, encoder: GPUCommandEncoder, launches: list[native.Launch]) -> None:
        if launches and self._gpu.stopwatch:
            self._gpu.stopwatch.record(encoder, launches)
        elif launches:
            native.record_pass(encoder, [launches])

    def submit(self, commands: Commands | None = None) -> None:
        """Starts the work, from commands recorded earlier if they are given."""
        with self._gpu.lock, native.gpu_errors("running a graph"):
            self._gpu.submit(commands or self.record())
            self._gpu.dispatched.update(self.counts)
