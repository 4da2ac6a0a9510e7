"""Moving bytes between the host and the GPU, in bounded pieces."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle
from typing import NamedTuple

import wgpu
from wgpu._classes import GPUBuffer, GPUCommandBuffer

from ggml_gpu.core.errors import OutOfMemoryError
from ggml_gpu.core.integers import round_up
from ggml_gpu.core.view import Memory
from ggml_gpu.runtime import native
from ggml_gpu.runtime.gpu import Gpu

STAGING_SIZE = 32 << 20
_FILL_SIZE = 2 << 20  # what one thread copies at a time
_FILL_THREADS = min(8, os.cpu_count() or 1)


class Upload(NamedTuple):
    """`fill(target, position)` writes the source's bytes from `position` on into the whole of `target`."""

    memory: Memory
    fill: Callable[[memoryview, int], None]


class _Part(NamedTuple):
    upload: Upload
    position: int
    size: int
    staged_at: int


def _batches(uploads: Iterable[Upload]) -> Iterator[list[_Part]]:
    """Cuts and packs the uploads into staging buffers."""
    batch: list[_Part] = []
    used = 0
    for upload in uploads:
        for position in range(0, upload.memory.size, _FILL_SIZE):
            size = min(_FILL_SIZE, upload.memory.size - position)
            if used + size > STAGING_SIZE:
                yield batch
                batch, used = [], 0
            batch.append(_Part(upload, position, size, used))
            used += round_up(size, 64)
    if batch:
        yield batch


def _start_filling(pool: ThreadPoolExecutor, part: _Part, mapped: memoryview) -> Future[object]:
    try:
        return pool.submit(part.upload.fill, mapped[part.staged_at :][: part.size], part.position)
    except RuntimeError as error:  # a GPU that shares the host's memory may have left none for a new thread's stack
        raise OutOfMemoryError(f"out of memory while loading tensors: {error}") from None


def stream(gpu: Gpu, uploads: Iterable[Upload], progress: Callable[[int], object] = lambda size: None) -> None:
    """Fills whole memories. Threads write straight into one mapped buffer while the GPU empties the other."""
    usage = wgpu.BufferUsage.MAP_WRITE | wgpu.BufferUsage.COPY_SRC
    with gpu.lock, native.gpu_errors("loading tensors"):
        ring = [gpu.device.create_buffer(size=STAGING_SIZE, usage=usage) for _ in range(2)]
        last_use: dict[GPUBuffer, int] = {}
        # The pool is left before the ring is freed, so that no thread outlives the memory that it writes.
        with ThreadPoolExecutor(_FILL_THREADS) as pool:
            for batch, staging in zip(_batches(uploads), cycle(ring)):
                mapped = native.map_buffer(gpu.device, staging, STAGING_SIZE, True, last_use.get(staging))
                fills = [_start_filling(pool, part, mapped) for part in batch]
                encoder = gpu.device.create_command_encoder()
                for part in batch:
                    at = part.staged_at
                    stop = part.position + round_up(part.size, 4)
                    for buffer, offset, size in gpu.pieces(part.upload.memory, part.position, stop):
                        encoder.copy_buffer_to_buffer(staging, at, buffer, offset, size)
                        at += size
                for fill in fills:
                    fill.result()
                native.unmap(staging)
                last_use[staging] = gpu.submit(encoder.finish())
                progress(sum(part.size for part in batch))
        gpu.wait()


def write(gpu: Gpu, memory: Memory, start: int, data: memoryview) -> None:
    """Writes bytes at any offset. The data may be reused as soon as this returns."""
    with gpu.lock, native.gpu_errors("writing a tensor"):
        gpu.allocate(memory)
        # wgpu writes whole words, so a ragged end is merged with the bytes beside it.
        head = min(-start % 4, len(data))
        body = head + (len(data) - head) // 4 * 4
        for first, last in ((0, head), (body, len(data))):
            if first < last:
                word = memoryview(bytearray(4))
                at, skip = divmod(start + first, 4)
                read(gpu, memory, at * 4, word)
                word[skip : skip + last - first] = data[first:last]
                _write_words(gpu, memory, at * 4, word)
        for first in range(head, body, STAGING_SIZE):
            _write_words(gpu, memory, start + first, data[first : min(first + STAGING_SIZE, body)])


def _write_words(gpu: Gpu, memory: Memory, start: int, data: memoryview) -> None:
    done = 0
    for buffer, offset, size in gpu.pieces(memory, start, start + len(data)):
        native.write_buffer(gpu.device, buffer, offset, data[done : done + size])
        done += size
    gpu.hold_back(len(data))


def fill(gpu: Gpu, memory: Memory, start: int, size: int, value: int) -> None:
    """Sets each byte to `value`."""
    if value == 0 and (start | size) % 4 == 0:
        with gpu.lock, native.gpu_errors("clearing a tensor"):
            encoder = gpu.device.create_command_encoder()
            for piece in gpu.pieces(memory, start, start + size):
                encoder.clear_buffer(*piece)
            gpu.submit(encoder.finish())
        return
    data = memoryview(bytes([value]) * min(size, STAGING_SIZE))
    for done in range(0, size, STAGING_SIZE):
        write(gpu, memory, start + done, data[: size - done])


class Readback:
    """A staging buffer that can be used again and again. Its holder holds the GPU's lock."""

    def __init__(self, gpu: Gpu, size: int) -> None:
        self._gpu, self.size = gpu, size
        usage = wgpu.BufferUsage.MAP_READ | wgpu.BufferUsage.COPY_DST
        self._buffer = gpu.device.create_buffer(size=round_up(size, 4) + 4, usage=usage)
        self._wanted = slice(0, 0)
        self._mapped = False

    def copy(self, memory: Memory, start: int, size: int) -> GPUCommandBuffer:
        """The commands that copy these bytes, for the caller to submit. What `finish` last gave is no longer valid."""
        if self._mapped:
            native.unmap(self._buffer)
            self._mapped = False
        self._wanted = slice(start % 4, start % 4 + size)
        encoder = self._gpu.device.create_command_encoder()
        at = 0
        for buffer, offset, length in self._gpu.pieces(memory, start - start % 4, round_up(start + size, 4)):
            encoder.copy_buffer_to_buffer(buffer, offset, self._buffer, at, length)
            at += length
        return encoder.finish()

    def finish(self) -> memoryview:
        """Waits for all work so far, and gives the bytes."""
        mapped = native.map_buffer(self._gpu.device, self._buffer, self._buffer.size, False)
        self._mapped = True
        self._gpu.forget_held_back()
        return mapped[self._wanted]


def read(gpu: Gpu, memory: Memory, start: int, target: memoryview) -> None:
    """Fills `target` once all earlier work is done."""
    with gpu.lock, native.gpu_errors("reading a tensor"):
        readback = Readback(gpu, min(len(target), STAGING_SIZE))
        for done in range(0, len(target), STAGING_SIZE):
            size = min(STAGING_SIZE, len(target) - done)
            gpu.submit(readback.copy(memory, start + done, size))
            target[done : done + size] = readback.finish()
