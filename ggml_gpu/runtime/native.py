"""The calls that go to wgpu-native past wgpu-py's public API, because it lacks them or is too slow."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self, TypeAlias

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
_DESCRIPTOR, _CREATING = ffi.typeof("WGPUBindGroupDescriptor *"), "making bind groups"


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


def handle_of(buffer: GPUBuffer) -> Handle:
    return buffer._internal


class Descriptors:
    """Those of some bind groups, whose first bindings all lie in one uniform buffer."""

    def __init__(self, uniform: GPUBuffer, bindings: int) -> None:
        self._uniform, self._entries, self._used = uniform, ffi.new("WGPUBindGroupEntry[]", bindings), 0

    def add(self, layout: GPUBindGroupLayout, views: int, offset: int, size: int) -> tuple[Handle, Handle]:
        """A descriptor and its entries. The caller fills in all but the first, which is this range of the uniform."""
        descriptor, entries = ffi.new(_DESCRIPTOR), self._entries + self._used
        descriptor.layout, descriptor.entryCount, descriptor.entries = layout._internal, views + 1, entries
        entries.buffer, entries.offset, entries.size = self._uniform._internal, offset, size
        self._used += views + 1
        return descriptor, entries


class BindGroups:
    """Makes them inside a `with` block, at whose end any error is raised. It releases them when it is collected."""

    def __init__(self, device: GPUDevice) -> None:
        self._device = device._internal
        self._handles: list[Handle] = []

    def __enter__(self) -> Self:
        _api.error_handler.capture(_CREATING)
        return self

    def create(self, descriptor: Handle) -> Handle:
        self._handles.append(handle := lib.wgpuDeviceCreateBindGroup(self._device, descriptor))
        return handle

    def __exit__(self, *raised: object) -> None:
        if error := _api.error_handler.release(_CREATING):
            raise GPUError(" ".join(error))

    def __del__(self, release: Callable[[Handle], None] = lib.wgpuBindGroupRelease) -> None:
        for handle in self._handles:
            release(handle)


Kernel = tuple[GPUComputePipeline, int, int, Dispatch]  # with the width and height of its grid
Launch = tuple[Kernel, Handle]  # with a bind group


def record_pass(
    encoder: GPUCommandEncoder, batches: Iterable[Iterable[Launch]], clock: GPUQuerySet | None = None
) -> None:
    """Errors surface when the encoder is finished. `clock` gets the time before and after each batch."""
    handle = lib.wgpuCommandEncoderBeginComputePass(encoder._internal, ffi.NULL)
    for number, launches in enumerate([(), *batches]):
        for (pipeline, x, y, _), group in launches:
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
