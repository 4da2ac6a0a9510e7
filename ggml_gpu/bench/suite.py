"""What `bench` runs."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ggml_gpu.api.device import Device
from ggml_gpu.backend.registration import Options
from ggml_gpu.bench import loading, planning, synthetic
from ggml_gpu.bench.kernels import Timing, copy_ceiling, kernels, time_kernel
from ggml_gpu.bench.models import Lengths, ModelTiming, peer_rates, time_model
from ggml_gpu.bridge.ggml import installed
from ggml_gpu.bridge.gguf.header import read_header
from ggml_gpu.core.errors import ArgumentError, DeviceError


def kernel_timings(device: Device, only: Sequence[str] = ()) -> Iterator[Timing]:
    small = device.target.tuning.small_workloads
    names = ["copy", loading.NAME, planning.NAME, *(kernel.name for kernel in kernels(small))]
    for text in only:
        if not any(text in name for name in names):
            raise ArgumentError(f"no kernel has {text!r} in its name")
    chosen = [name for name in names if not only or any(text in name for text in only)]
    ceiling = copy_ceiling(device, small)
    yield ceiling
    yield from (time_kernel(device, one, ceiling.rate) for one in kernels(small) if one.name in chosen)
    if loading.NAME in chosen:
        yield loading.time_loading(device, small)


def planning_times(options: Options, threads: int, only: Sequence[str]) -> Iterator[planning.PlanningTime]:
    """Without llama.cpp it is left out, unless it was asked for."""
    if any(text in planning.NAME for text in only) if only else installed.library_path():
        yield from planning.time_planning(options, threads)


def model_timings(device: Device, names: list[str], options: Options, peers: list[Path]) -> Iterator[ModelTiming]:
    """A name is a file or a mix. A software adapter gets a tiny model and short runs."""
    small = device.target.tuning.small_workloads
    for name in names:
        if name not in synthetic.MIXES:
            read_header(name)
    lengths = Lengths(16, 4, 32) if small else Lengths()
    ceiling = copy_ceiling(device, small).rate
    if not ceiling:
        raise DeviceError("a plain copy gave wrong bytes")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(name)
            if name in synthetic.MIXES:
                shape = synthetic.TINY if small else synthetic.LLAMA_8B
                path = synthetic.write_model(Path(folder, "model.gguf"), shape, name)
            timing = time_model(path, name, options, device.threads, ceiling * 1e9, lengths)
            timing.rates.update(peer_rates(peer, path, device.threads, lengths) for peer in peers)
        yield timing
