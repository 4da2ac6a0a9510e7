"""Timing dispatches by the GPU's own clock."""

from collections.abc import Iterator, Sequence

import numpy as np
import wgpu
from wgpu._classes import GPUBuffer, GPUCommandEncoder, GPUDevice, GPUQuerySet

from ggml_gpu.core.dispatch import Dispatch
from ggml_gpu.runtime import native

_MAX_BATCHES = 4000  # a query set holds 4,096 times


class Stopwatch:
    """With `each`, it times every dispatch, which slows them a little. Without, it times whole passes."""

    def __init__(self, device: GPUDevice, each: bool) -> None:
        self._device, self._each = device, each
        self._recorded: list[tuple[Sequence[Sequence[native.Launch]], GPUBuffer, GPUQuerySet]] = []

    def record(self, encoder: GPUCommandEncoder, launches: Sequence[native.Launch]) -> None:
        batches = [[launch] for launch in launches] if self._each else [launches]
        for first in range(0, len(batches), _MAX_BATCHES):
            some = batches[first : first + _MAX_BATCHES]
            clock = self._device.create_query_set(type="timestamp", count=len(some) + 1)
            usage = wgpu.BufferUsage.QUERY_RESOLVE | wgpu.BufferUsage.COPY_SRC
            times = self._device.create_buffer(size=8 * clock.count, usage=usage)
            native.record_pass(encoder, some, clock)
            encoder.resolve_query_set(clock, 0, clock.count, times, 0)
            self._recorded.append((some, times, clock))

    def times(self) -> Iterator[tuple[Dispatch, float]]:
        """The seconds that each dispatch took, or each pass, under its first dispatch."""
        for batches, times, _ in self._recorded:
            ticks = np.diff(np.frombuffer(self._device.queue.read_buffer(times), np.uint64))
            seconds = (ticks * native.seconds_per_tick(self._device)).tolist()
            yield from zip((kernel[-1] for (kernel, _), *_ in batches), seconds, strict=True)
