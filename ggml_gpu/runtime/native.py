"""The calls that go to wgpu-native past wgpu-py's public API, because it lacks them or is too slow."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import wgpu
from wgpu.backends.wgpu_native import _api

from ggml_gpu.core.errors import DeviceError, OutOfMemoryError
from ggml_gpu.core.graph import Dispatch

ffi, lib = _api.ffi, _api.lib
checked = _api.libf  # the same functions, raising the errors that they report


@contextmanager
def gpu_errors(doing: str) -> Iterator[None]:
    """Turns wgpu's errors into ours."""
    try:
        yield
    except wgpu.GPUError as error:
        cause = " ".join(str(error).split())
        if isinstance(error, wgpu.GPUOutOfMemoryError) or "not enough memory" in cause.lower():
            raise OutOfMemoryError(f"out of GPU memory while {doing}") from None
        raise DeviceError(f"the GPU failed while {doing}: {cause}") from error


def trusted_module(device: Any, code: str, label: str) -> Any:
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


def bind_group(device: Any, layout: Any, ranges: Sequence[tuple[Any, int, int]]) -> Any:
    """Binds (buffer, offset, size) ranges in order. The result is released when it is collected."""
    entries = ffi.new(
        "WGPUBindGroupEntry[]",
        [
            {"binding": index, "buffer": buffer._internal, "offset": offset, "size": size}
            for index, (buffer, offset, size) in enumerate(ranges)
        ],
    )
    descriptor = ffi.new(
        "WGPUBindGroupDescriptor *", {"layout": layout._internal, "entryCount": len(ranges), "entries": entries}
    )
    return ffi.gc(checked.wgpuDeviceCreateBindGroup(device._internal, descriptor), lib.wgpuBindGroupRelease)


class Launch(NamedTuple):
    pipeline: Any
    group: Any
    x: int
    y: int
    dispatch: Dispatch


def record_pass(encoder: Any, runs: Iterable[Iterable[Launch]], clock: Any = None) -> None:
    """Errors surface when the encoder is finished. A query set as `clock` gets the time before and after each run."""
    handle = lib.wgpuCommandEncoderBeginComputePass(encoder._internal, ffi.NULL)
    for number, launches in enumerate([(), *runs]):
        for pipeline, group, x, y, _ in launches:
            lib.wgpuComputePassEncoderSetPipeline(handle, pipeline._internal)
            lib.wgpuComputePassEncoderSetBindGroup(handle, 0, group, 0, ffi.NULL)
            lib.wgpuComputePassEncoderDispatchWorkgroups(handle, x, y, 1)
        if clock:
            lib.wgpuComputePassEncoderWriteTimestamp(handle, clock._internal, number)
    checked.wgpuComputePassEncoderEnd(handle)
    lib.wgpuComputePassEncoderRelease(handle)


def seconds_per_tick(device: Any) -> float:
    return float(lib.wgpuQueueGetTimestampPeriod(device.queue._internal)) * 1e-9


def write_buffer(device: Any, buffer: Any, offset: int, data: memoryview) -> None:
    checked.wgpuQueueWriteBuffer(device.queue._internal, buffer._internal, offset, ffi.from_buffer(data), len(data))


def submit(device: Any, commands: Sequence[Any]) -> int:
    """Returns the submission's number, for `wait`."""
    handles = ffi.new("WGPUCommandBuffer[]", [one._internal for one in commands])
    return int(checked.wgpuQueueSubmitForIndex(device.queue._internal, len(commands), handles))


def wait(device: Any, submission: int | None = None) -> None:
    """Blocks until one submission, or all of them, has finished."""
    index = ffi.NULL if submission is None else ffi.new("WGPUSubmissionIndex *", submission)
    checked.wgpuDevicePoll(device._internal, True, index)


# The outcome is read from wgpuBufferGetMappedRange, so no Python runs inside wgpu and Ctrl-C cannot be lost there.
# Any C function that ignores its arguments will do as the callback.
_IGNORE = ffi.cast("WGPUBufferMapCallback", ffi.addressof(lib, "wgpuGetVersion"))


def map_buffer(device: Any, buffer: Any, size: int, write: bool, submission: int | None = None) -> memoryview:
    """Waits for the last submission that used the buffer, and gives its first bytes until `unmap`."""
    mode = lib.WGPUMapMode_Write if write else lib.WGPUMapMode_Read
    callback = ffi.new("WGPUBufferMapCallbackInfo *", {"mode": lib.WGPUCallbackMode_AllowProcessEvents})
    callback.callback = _IGNORE
    checked.wgpuBufferMapAsync(buffer._internal, mode, 0, size, callback[0])
    wait(device, submission)
    return memoryview(ffi.buffer(checked.wgpuBufferGetMappedRange(buffer._internal, 0, size), size))


def unmap(buffer: Any) -> None:
    checked.wgpuBufferUnmap(buffer._internal)
