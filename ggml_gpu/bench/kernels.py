"""Timing single kernels, beside the real CPU ggml and the speed of a plain copy."""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ggml_gpu.api.executor import Executor
from ggml_gpu.bridge.ggml.builds import nearest_variant
from ggml_gpu.bridge.ggml.oracle import Oracle
from ggml_gpu.bridge.ggml.oracle_2023 import Oracle2023
from ggml_gpu.cases.case import Case
from ggml_gpu.cases.cpus import stock_cpu
from ggml_gpu.cases.families.convolutions import SAME, convolved, unet_block
from ggml_gpu.cases.families.products import COMMON_TYPES, product, transposed
from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.core.compare import compare
from ggml_gpu.core.errors import OracleError
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.tensor import Tensor, graph_of
from ggml_gpu.core.types import BY_NAME
from ggml_gpu.ops.api import cont
from ggml_gpu.plan.lower import dispatches_of, lower
from ggml_gpu.runtime.program import Program
from ggml_gpu.validate.verify.report import judge

_BEYOND_CACHE = 256 << 20  # a product that memory limits takes turns on this many bytes of weights
_ROUND_SECONDS = 0.05
_ROUNDS = 5
_WARM_UP_SECONDS = 0.4  # an idle GPU takes that long to raise its clocks
_ELEMENTWISE = [
    ("f32", "add", "a tensor"),
    ("f32", "div", "a tensor"),
    ("f32", "div", "one element"),
    ("f32", "silu", ""),
    ("f32", "gelu", ""),
    ("f16", "div", "a tensor"),
]


@dataclass(frozen=True)
class Kernel:
    name: str
    case: Case
    work: int  # bytes of weights, bytes read plus written, or arithmetic operations
    unit: str


@dataclass(frozen=True)
class Timing:
    name: str
    unit: str
    differing: int = 0  # if any value differs, nothing is timed
    seconds: float | None = None
    rate: float | None = None
    cpu_rate: float | None = None
    share_of_copy: float | None = None


def kernels(small: bool) -> Iterator[Kernel]:
    """`small` gives shapes that a software adapter gets through."""
    yield from _products(small)
    yield from _convolutions(small)
    rows = 64 if small else 8192
    for type, op, operand in _ELEMENTWISE:
        yield _elementwise(type, op, operand, rows)


def _products(small: bool) -> Iterator[Kernel]:
    """The feed-forward shapes of an 8B model."""
    side, long, columns = (256, 1024, 32) if small else (4096, 14336, 512)
    for type in ("f32", "f16"):
        yield Kernel(f"{type} transposed {side} cubed", transposed(type, side, side, side), 2 * side**3, "TFLOP/s")
    for type in ("f16", *COMMON_TYPES):
        for m, k, n in ((long, side, 1), (side, long, 1), (long, side, columns)):
            work, unit = (BY_NAME[type].row_size(m * k), "GB/s") if n == 1 else (2 * m * k * n, "TOP/s")
            yield Kernel(f"{type} {m}x{k} by {n}", product(type, m, k, n, weight=True), work, unit)


def _convolutions(small: bool) -> Iterator[Kernel]:
    width, height, channels, side = (96, 54, 64, 12) if small else (960, 540, 256, 56)
    yield Kernel(f"U-Net block at {width}x{height}", unet_block(width, height), 2 * 144 * 4 * width * height, "TFLOP/s")
    case = convolved("conv_2d_direct", "f16", (channels, channels, 3, 3), (channels, side, side), *SAME)
    name = f"3x3 convolution of {channels} to {channels} channels at {side}x{side}"
    yield Kernel(name, case, 2 * 9 * (channels * side) ** 2, "TFLOP/s")


def _elementwise(type: str, op: str, operand: str, rows: int) -> Kernel:
    shapes = [(rows, 4096)]
    if operand:
        shapes.append(shapes[0] if operand == "a tensor" else (1, 1))

    def build(g: Any, inputs: Inputs) -> Any:
        return getattr(g, op)(*(g.tensor(inputs.matrix(type, *shape)) for shape in shapes))

    detail = f"of {rows}x4096{operand and ' by '}{operand}"
    moved = BY_NAME[type].row_size(sum(map(math.prod, [shapes[0], *shapes])))
    return Kernel(f"{type} {op} {detail}", Case(op, f"{type} {detail}", build), moved, "GB/s")


def rate(work: float, seconds: float, unit: str) -> float:
    return work / seconds / (1e9 if unit == "GB/s" else 1e12)


def copy_ceiling(device: Executor, small: bool) -> Timing:
    """Bytes read plus bytes written."""
    data = np.arange((16 if small else 512) << 18, dtype=np.int32)
    source = device.tensor(data)
    if differing := compare(data, cont(source).numpy()).differing:
        return Timing("copy", "GB/s", differing)
    seconds = gpu_seconds(device, [cont(source)])
    return Timing("copy", "GB/s", 0, seconds, rate(2 * data.nbytes, seconds, "GB/s"), share_of_copy=1.0)


def time_kernel(device: Executor, kernel: Kernel, ceiling: float | None) -> Timing:
    case, unit = kernel.case, kernel.unit
    if case.profile != "2023":  # where threads change no bit, the CPU gets all that it has
        case = replace(case, threads=min(os.cpu_count() or 1, 64))
    outcome = judge(case, case.on_gpu(device))
    assert outcome.comparison, "every benchmark has a digest"
    if outcome.comparison.differing:
        return Timing(kernel.name, unit, outcome.comparison.differing)
    player = device.playing(case.profile, case.threads, case.repack)
    copies = ceil_div(_BEYOND_CACHE, kernel.work) if unit == "GB/s" and not device.target.tuning.small_workloads else 1
    seconds = gpu_seconds(player, [case.gpu_graph(player) for _ in range(copies)])
    speed = rate(kernel.work, seconds, unit)
    cpu_rate = None
    with suppress(OracleError), _stock_oracle(case) as cpu:
        cpu_rate = rate(kernel.work, fastest(cpu.prepare(case.graph(cpu))), unit)
    return Timing(
        kernel.name, unit, 0, seconds, speed, cpu_rate, speed / ceiling if ceiling and unit == "GB/s" else None
    )


def _stock_oracle(case: Case) -> Oracle | Oracle2023:
    """The build of the case's own profile. This machine's may give the same bits at another speed."""
    cpu = case.setup
    return stock_cpu(nearest_variant(cpu.profile)).oracle(cpu) if cpu.profile.modern else Oracle2023(cpu.threads)


def gpu_seconds(device: Executor, results: list[Tensor]) -> float:
    """The wall time for one of these graphs, when many follow each other in one submission."""
    gpu = device.gpu
    steps = [step for result in results for step in lower(graph_of(result.work.pending()), device.target)]
    dispatches = dispatches_of(steps)

    def timed(program: Program) -> float:
        commands = program.record()
        start = time.perf_counter()
        program.submit(commands)
        gpu.wait()
        return time.perf_counter() - start

    once = Program.of(gpu, device.arithmetic, dispatches)
    repeats = min(int(_ROUND_SECONDS / min(timed(once), timed(once))) + 1, 200)
    many = Program.of(gpu, device.arithmetic, dispatches * repeats)
    warm = time.perf_counter() + _WARM_UP_SECONDS
    while time.perf_counter() < warm and not device.target.tuning.small_workloads:
        timed(many)
    return min(timed(many) for _ in range(_ROUNDS)) / repeats / len(results)


def fastest(work: Callable[[], object], patience: float = 1.0) -> float:
    """The best of a few runs, or of fewer if they are slow."""
    times: list[float] = []
    while len(times) < _ROUNDS and sum(times) < patience:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
