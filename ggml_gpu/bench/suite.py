"""What `bench` runs."""

from collections.abc import Iterator

from ggml_gpu.bench import loading
from ggml_gpu.bench.kernels import Timing, copy_ceiling, kernels, time_kernel
from ggml_gpu.device import Device
from ggml_gpu.errors import ArgumentError
from ggml_gpu.validate.verify import Judge


def kernel_timings(device: Device, only: str = "") -> Iterator[Timing]:
    small = device.gpu.adapter.software
    chosen = [kernel for kernel in kernels(small) if only in kernel.name]
    if not chosen and only not in loading.NAME and only != "copy":
        raise ArgumentError(f"no kernel has {only!r} in its name")
    ceiling, judge = copy_ceiling(device, small), Judge()
    yield ceiling
    for kernel in chosen:
        yield time_kernel(device, kernel, judge, ceiling.rate)
    if only in loading.NAME:
        yield loading.time_loading(device, small)
