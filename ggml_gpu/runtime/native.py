"""The calls that go to wgpu-native past wgpu-py's public API, because it lacks them or is too slow."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from typing import Any, TypeAlias

from wgpu._classes import (
    GPUBindGroupLayout,
    GPUBuffer,
    GPUCommandBuffer,
    GPUCommandEncoder,
    GPUComputePipeline,
    GPUDevice,
    GPUError,
    GPUOutOfMemoryError,
    GPUQuerySet,
    GPUShaderModule,
)
from wgpu.backends.wgpu_native import _api

from ggml_gpu.core.dispatch import Dispatch
from ggml_gpu.core.errors import DeviceError, OutOfMemoryError

Handle: TypeAlias = Any  # a pointer of cffi, whose fields are known only at run time

ffi: Any = _api.ffi
lib: Any = _api.lib
checked: Any = _api.libf  # the same functions, raising the errors that they report


@contextmanager
def gpu_errors(doing: str) -> Iterator[None]:
    """Turns wgpu's errors into ours."""
    try:
        yield
    except GPUError as error:
        cause = " ".join(str(error).split())
        if isinstance(error, GPUOutOfMemoryError) or "not enough memory" in cause.lower():
            raise OutOfMemoryError(f"out of GPU memory while {doing}") from None
        raise DeviceError(f"the GPU failed while {doing}: {cause}") from error


def trusted_module(device: GPUDevice, code: str, label: str) -> GPUShaderModule:
    """Compiles WGSL without naga's index and loop checks. The planner keeps every access in range."""
    text, name = code.encode(), label.encode()
    c_text, c_name = ffi.from_buffer(text), ffi.from_buffer(name)
    source = ffi.new(
        "WGPUShaderSourceWGSL *", {"chain": {"sType": lib.WGPUSType_ShaderSourceWGSL}, "code": (c_text, len(text))}
    )
    descriptor = ffi.new(
        "WGPUShaderModuleDescriptor *", {"nextInChain": ffi.addressof(source.chain), "label": (c_name, len(name))}
    )
    handle = checked.wgpuDeviceCreateShaderModuleTrusted(device._internal, descriptor, 0)
    return _api.GPUShaderModule(label, handle, device)


class BindGroups:
    """Releases them when it is collected."""

    def __init__(self, handles: list[Handle]) -> None:
        self.handles = handles

    def __del__(self, release: Callable[[Handle], None] = lib.wgpuBindGroupRelease) -> None:
        for handle in self.handles:
            release(handle)


class Binder:
    """Makes the same bind groups again and again, on other buffers and offsets.

    A group is a layout and the (offset, size) of each binding. The first is in `uniform`, and never moves.
    """

    def __init__(
        self,
        device: GPUDevice,
        uniform: GPUBuffer,
        groups: Sequence[tuple[GPUBindGroupLayout, Sequence[tuple[int, int]]]],
    ) -> None:
        self._device, self._uniform = device, uniform
        entries = [
            (ffi.NULL, binding, uniform._internal, offset, size)
            for _, ranges in groups
            for binding, (offset, size) in enumerate(ranges)
        ]
        self._entries = ffi.new("WGPUBindGroupEntry[]", entries)
        self._moving = [self._entries[index] for index, entry in enumerate(entries) if entry[1]]
        self._descriptors = []
        first = self._entries + 0
        for layout, ranges in groups:
            fields = {"layout": layout._internal, "entryCount": len(ranges), "entries": first}
            self._descriptors.append(ffi.new("WGPUBindGroupDescriptor *", fields))
            first += len(ranges)

    def bind(self, places: Iterable[tuple[GPUBuffer, int]]) -> BindGroups:
        """Takes a buffer and an offset for each binding that moves."""
        for entry, (buffer, offset) in zip(self._moving, places, strict=True):
            entry.buffer, entry.offset = buffer._internal, offset
        groups: BindGroups = _create_bind_groups(self._device._internal, self._descriptors)
        return groups


def _bind_groups(device: Handle, descriptors: Sequence[Handle]) -> BindGroups:
    return BindGroups(list(map(lib.wgpuDeviceCreateBindGroup, repeat(device), descriptors)))


# Errors are looked for once, since that takes half as long as making a group.
_create_bind_groups = checked._make_proxy_func("wgpuDeviceCreateBindGroup", _bind_groups)

# A pipeline and the width and height of its grid, a bind group, and the dispatch that they stand for.
Launch = tuple[tuple[GPUComputePipeline, int, int], Handle, Dispatch]


def record_pass(
    encoder: GPUCommandEncoder, batches: Iterable[Iterable[Launch]], clock: GPUQuerySet | None = None
) -> None:
    """Errors surface when the encoder is finished. `clock` gets the time before and after each batch."""
    handle = lib.wgpuCommandEncoderBeginComputePass(encoder._internal, ffi.NULL)
    for number, launches in enumerate([(), *batches]):
        for (pipeline, x, y), group, _ in launches:
            lib.wgpuComputePassEncoderSetPipeline(handle, pipeline._internal)
            lib.wgpuComputePassEncoderSetBindGroup(handle, 0, group, 0, ffi.NULL)
            lib.wgpuComputePassEncoderDispatchWorkgroups(handle, x, y, 1)
        if clock:
            lib.wgpuComputePassEncoderWriteTimestamp(handle, clock._internal, number)
    checked.wgpuComputePassEncoderEnd(handle)
    lib.wgpuComputePassEncoderRelease(handle)


def seconds_per_tick(device: GPUDevice) -> float:
    return float(lib.wgpuQueueGetTimestampPeriod(device.queue._internal)) * 1e-9


def write_buffer(device: GPUDevice, buffer: GPUBuffer, offset: int, data: memoryview) -> None:
    checked.wgpuQueueWriteBuffer(device.queue._internal, buffer._internal, offset, ffi.from_buffer(data), len(data))


def submit(device: GPUDevice, commands: Sequence[GPUCommandBuffer]) -> int:
    """Returns the submission's number, for `wait`."""
    handles = ffi.new("WGPUCommandBuffer[]", [one._internal for one in commands])
    return int(checked.wgpuQueueSubmitForIndex(device.queue._internal, len(commands), handles))


def wait(device: GPUDevice, submission: int | None = None) -> None:
    """Blocks until one submission, or all of them, has finished."""
    index = ffi.NULL if submission is None else ffi.new("WGPUSubmissionIndex *", submission)
    checked.wgpuDevicePoll(device._internal, True, index)


# The outcome is read from wgpuBufferGetMappedRange, so no Python runs inside wgpu and Ctrl-C cannot be lost there.
# Any C function that ignores its arguments will do as the callback.
_IGNORE = ffi.cast("WGPUBufferMapCallback", ffi.addressof(lib, "wgpuGetVersion"))


def map_buffer(
    device: GPUDevice, buffer: GPUBuffer, size: int, write: bool, submission: int | None = None
) -> memoryview:
    """Waits for the last submission that used the buffer, and gives its first bytes until `unmap`."""
    mode = lib.WGPUMapMode_Write if write else lib.WGPUMapMode_Read
    callback = ffi.new("WGPUBufferMapCallbackInfo *", {"mode": lib.WGPUCallbackMode_AllowProcessEvents})
    callback.callback = _IGNORE
    checked.wgpuBufferMapAsync(buffer._internal, mode, 0, size, callback[0])
    wait(device, submission)
    return memoryview(ffi.buffer(checked.wgpuBufferGetMappedRange(buffer._internal, 0, size), size))


def unmap(buffer: GPUBuffer) -> None:
    checked.wgpuBufferUnmap(buffer._internal)
