"""An opened adapter: its memory and its compiled shaders."""

import functools
import threading
import weakref
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any

import wgpu

from ggml_gpu.core.errors import DeviceError, OutOfMemoryError
from ggml_gpu.core.graph import Dispatch, Hardware, round_up
from ggml_gpu.core.view import Memory
from ggml_gpu.runtime import native, shaders
from ggml_gpu.runtime.adapters import Adapter
from ggml_gpu.runtime.arithmetic import Arithmetic
from ggml_gpu.runtime.shaders import ALIGNMENT
from ggml_gpu.runtime.stopwatch import Stopwatch

MAX_MEMORY = 1 << 40  # refused without asking the driver
_MAX_HELD_BACK = 64 << 20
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
        self.dispatched: Counter[str] = Counter()
        self.stopwatch: Stopwatch | None = None  # while it is set, it times every program
        self._buffers: weakref.WeakSet[Any] = weakref.WeakSet()
        self._scratch: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
        self._pipelines: dict[Hashable, Any] = {}
        self._layouts: dict[int, Any] = {}
        self._held_back = 0

    def hardware(self, arithmetic: Arithmetic) -> Hardware:
        return Hardware(
            binding_size=self.binding_size - 2 * ALIGNMENT,  # a binding is widened at both ends
            workgroup_memory=self.device.limits["max-compute-workgroup-storage-size"],
            software=self.adapter.software,
            fast_floats=arithmetic.fma != "integer",
        )

    @property
    def memory_in_use(self) -> int:
        return sum(buffer.size for buffer in self._buffers)

    def new_buffer(self, size: int) -> Any:
        with native.gpu_errors(f"allocating {size:,} bytes on {self.adapter.name}"):
            buffer = self.device.create_buffer(size=round_up(max(size, 1), ALIGNMENT), usage=_STORAGE)
        self._buffers.add(buffer)
        return buffer

    def allocate(self, memory: Memory) -> None:
        """Gives the memory its buffers, unless it has them. They start as zeros, except for scratch."""
        if memory.buffers:
            return
        if memory.size > MAX_MEMORY:
            raise OutOfMemoryError(f"out of GPU memory: a tensor of {memory.size:,} bytes is past the limit of 1 TiB")
        if memory.scratch:
            memory.buffers = [self.scratch(memory.scratch, memory.size)]
        else:
            starts = range(0, max(memory.size, 1), self.buffer_size)
            memory.buffers = [self.new_buffer(min(self.buffer_size, memory.size - start)) for start in starts]

    def scratch(self, name: str, size: int) -> Any:
        """The shared buffer of this name. It lives as long as something that uses it."""
        buffer = self._scratch.get(name)
        if buffer is None or buffer.size < size:
            buffer = self._scratch[name] = self.new_buffer(size)
        return buffer

    def pieces(self, memory: Memory, start: int, stop: int) -> Iterator[tuple[Any, int, int]]:
        """The (buffer, offset, size) ranges that make up these bytes."""
        self.allocate(memory)
        while start < stop:
            index, offset = divmod(start, self.buffer_size)
            size = min(stop - start, self.buffer_size - offset)
            yield memory.buffers[index], offset, size
            start += size

    def layout(self, views: int) -> Any:
        if views not in self._layouts:
            entries = [
                {"binding": index, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": {"type": kind}}
                for index, kind in enumerate(["uniform"] + ["storage"] * views)
            ]
            self._layouts[views] = self.device.create_bind_group_layout(entries=entries)
        return self._layouts[views]

    def pipeline(self, dispatch: Dispatch, arithmetic: Arithmetic) -> Any:
        key = shaders.variant(dispatch), arithmetic
        if key not in self._pipelines:
            with native.gpu_errors(f"compiling {dispatch.shader}"):
                module = native.trusted_module(self.device, shaders.source(dispatch, arithmetic), dispatch.shader)
                layout = self.device.create_pipeline_layout(bind_group_layouts=[self.layout(len(dispatch.views))])
                self._pipelines[key] = self.device.create_compute_pipeline(layout=layout, compute={"module": module})
        return self._pipelines[key]

    def submit(self, *commands: Any) -> int:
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


@functools.cache
def open_gpu(adapter: Adapter) -> Gpu:
    """Every device on an adapter shares one Gpu, and so its compiled shaders."""
    return Gpu(adapter)
