"""An opened adapter: its limits, its memory and its queue."""

import functools
import os
import threading
import weakref
from collections import Counter
from collections.abc import Iterator, Mapping

import wgpu
from wgpu._classes import GPUBuffer, GPUCommandBuffer

from ggml_gpu.core.dispatch import ALIGNMENT
from ggml_gpu.core.errors import DeviceError, OutOfMemoryError
from ggml_gpu.core.hardware import Hardware
from ggml_gpu.core.integers import round_up
from ggml_gpu.core.view import Memory
from ggml_gpu.runtime import native
from ggml_gpu.runtime.adapters import Adapter
from ggml_gpu.runtime.arithmetic import Arithmetic
from ggml_gpu.runtime.pipelines import Pipelines
from ggml_gpu.runtime.stopwatch import Stopwatch

MAX_MEMORY = 1 << 40  # refused without asking the driver
_MAX_HELD_BACK = 64 << 20
_MAX_DOUBLED_SCRATCH = 128 << 20
F64_FEATURES = {"shader-f64", "shader-int64"}  # the integers give access to a double's bits
_CLOCK_FEATURES = {"timestamp-query", "timestamp-query-inside-passes"}
_STORAGE = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC | wgpu.BufferUsage.COPY_DST


class Gpu:
    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        self.has_f64 = adapter.handle.features >= F64_FEATURES
        self.has_clock = adapter.handle.features >= _CLOCK_FEATURES
        features = [*(F64_FEATURES if self.has_f64 else ()), *(_CLOCK_FEATURES if self.has_clock else ())]
        try:
            self.device = adapter.handle.request_device_sync(required_features=features)
        except RuntimeError as error:
            raise DeviceError(f"cannot open {adapter}: {' '.join(str(error).split())}") from error
        limits = self.device.limits
        # Shaders count bytes in 32 bits.
        self.buffer_size: int = min(limits["max-buffer-size"], 1 << 32) // ALIGNMENT * ALIGNMENT
        self.binding_size: int = min(limits["max-storage-buffer-binding-size"], self.buffer_size, 1 << 31)
        self.lock = threading.RLock()  # scratch and staging buffers are shared
        self.pipelines = Pipelines(self.device)
        self.dispatched: Counter[str] = Counter()  # by shader
        self.stopwatch: Stopwatch | None = None  # while it is set, it times every program
        self._buffers: weakref.WeakKeyDictionary[Memory, list[GPUBuffer]] = weakref.WeakKeyDictionary()
        self._scratch: weakref.WeakValueDictionary[Memory, Memory] = weakref.WeakValueDictionary()
        self._held_back = 0

    def hardware(self, arithmetic: Arithmetic) -> Hardware:
        return Hardware(
            vendor=self.adapter.vendor,
            kind=self.adapter.kind,
            binding_size=self.binding_size - 2 * ALIGNMENT,  # a binding is widened at both ends
            workgroup_memory=self.device.limits["max-compute-workgroup-storage-size"],
            limits_loops=self.adapter.kind == "CPU",  # no driver reports it, so every software one is taken to
            fast_floats=arithmetic.fma != "integer",
        )

    @property
    def memory_size(self) -> int:
        """A bound on it. A software driver is promised any amount, and the process is killed when it fills that."""
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if self.adapter.kind == "CPU" else MAX_MEMORY

    @property
    def memory_in_use(self) -> int:
        return sum(buffer.size for buffers in self._buffers.values() for buffer in buffers)

    def allocate(self, memory: Memory) -> list[GPUBuffer]:
        """The memory's buffers, each but the last of `buffer_size`. New ones hold zeros, or its contents."""
        if buffers := self._buffers.get(memory):
            return buffers
        require_possible(memory)
        starts = range(0, max(memory.size, 1), self.buffer_size)
        buffers = self._buffers[memory] = [self._new_buffer(min(self.buffer_size, memory.size - at)) for at in starts]
        if memory.contents:
            for buffer, at in zip(buffers, starts, strict=True):
                native.write_buffer(self.device, buffer, 0, memoryview(memory.contents)[at : at + self.buffer_size])
        return buffers

    def _new_buffer(self, size: int) -> GPUBuffer:
        with native.gpu_errors(f"allocating {size:,} bytes on {self.adapter.name}"):
            return self.device.create_buffer(size=round_up(max(size, 1), ALIGNMENT), usage=_STORAGE)

    def free(self, memory: Memory) -> None:
        """Lets go of its buffers now, not when the last view of it is collected."""
        self._buffers.pop(memory, None)

    def reserve(self, sizes: Mapping[Memory, int]) -> dict[Memory, Memory]:
        """The real memory behind each scratch. While it is held, every program that fits it gets the same."""
        reserved = {}
        for scratch, size in sizes.items():
            memory = self._scratch.get(scratch)
            if memory is None or memory.size < size:
                # Kept programs hold on to the smaller ones, whose total doubling keeps below the largest.
                doubled = min(2 * memory.size, _MAX_DOUBLED_SCRATCH) if memory else 0
                memory = self._scratch[scratch] = Memory(max(size, doubled))
            reserved[scratch] = memory
        return reserved

    def pieces(self, memory: Memory, start: int, stop: int) -> Iterator[tuple[GPUBuffer, int, int]]:
        """The (buffer, offset, size) ranges that make up these bytes."""
        buffers = self.allocate(memory)
        while start < stop:
            index, offset = divmod(start, self.buffer_size)
            size = min(stop - start, self.buffer_size - offset)
            yield buffers[index], offset, size
            start += size

    def submit(self, *commands: GPUCommandBuffer) -> int:
        return native.submit(self.device, commands)

    def hold_back(self, size: int) -> None:
        """Notes bytes that stay allocated until the queued work is done, and waits before they pile up."""
        self._held_back += size
        if self._held_back >= _MAX_HELD_BACK:
            self.wait()

    def wait(self) -> None:
        with self.lock, native.gpu_errors("computing"):
            self.submit(self.device.create_command_encoder().finish())  # sends the queued writes
            native.wait(self.device)
            self.forget_held_back()

    def forget_held_back(self) -> None:
        self._held_back = 0


def require_possible(memory: Memory) -> None:
    if memory.size > MAX_MEMORY:
        raise OutOfMemoryError(f"out of GPU memory: a tensor of {memory.size:,} bytes is past the limit of 1 TiB")


@functools.cache
def open_gpu(adapter: Adapter) -> Gpu:
    """Every device on an adapter shares one Gpu, and so its compiled shaders."""
    return Gpu(adapter)
