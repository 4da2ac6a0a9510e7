"""Small writes that share one staging buffer, which the next graph empties. wgpu would make a buffer for each."""

from typing import NamedTuple

import wgpu
from wgpu._classes import GPUCommandEncoder

from ggml_gpu.core.view import Memory
from ggml_gpu.runtime import native
from ggml_gpu.runtime.gpu import Gpu

_SIZE = 1 << 20
_MAX_WRITES = 64


class Write(NamedTuple):
    memory: Memory
    start: int
    size: int
    staged_at: int


class StagedWrites:
    """A mapped buffer. Its holder holds the GPU's lock, and empties it before any other use of the memories."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._buffer = gpu.device.create_buffer(
            size=_SIZE, usage=wgpu.BufferUsage.MAP_WRITE | wgpu.BufferUsage.COPY_SRC
        )
        self.writes: list[Write] = []
        self._used = 0
        self._mapped: memoryview | None = None

    def take(self, memory: Memory, start: int, data: memoryview) -> bool:
        """False if the buffer is not mapped, or the write is too large or is not whole words."""
        size = len(data)
        if not self._mapped or (start | size) % 4 or self._used + size > _SIZE or len(self.writes) == _MAX_WRITES:
            return False
        self._mapped[self._used : self._used + size] = data
        self.writes.append(Write(memory, start, size, self._used))
        self._used += size
        return True

    def discard(self, memory: Memory) -> None:
        self.writes = [write for write in self.writes if write.memory is not memory]

    def copies(self, writes: list[Write]) -> GPUCommandEncoder:
        """An encoder that delivers these writes. It can be made before their bytes have come."""
        encoder = self._gpu.device.create_command_encoder()
        for memory, start, size, at in writes:
            for buffer, offset, length in self._gpu.pieces(memory, start, start + size):
                encoder.copy_buffer_to_buffer(self._buffer, at, buffer, offset, length)
                at += length
        return encoder

    def unmap(self) -> None:
        """Comes just before the copies are submitted."""
        if self._mapped:
            self._mapped = None
            native.unmap(self._buffer)
        self.writes, self._used = [], 0

    def map(self, submission: int) -> None:
        """Waits for the submission that had the copies."""
        self._mapped = native.map_buffer(self._gpu.device, self._buffer, _SIZE, True, submission)

    def flush(self) -> None:
        if self._used:
            with native.gpu_errors("writing a tensor"):
                commands = self.copies(self.writes).finish()
                self.unmap()
                self._gpu.submit(commands)
