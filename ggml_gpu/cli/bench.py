from pathlib import Path
from typing import Annotated

import typer

from ggml_gpu.api.device import Device
from ggml_gpu.backend.registration import Options
from ggml_gpu.bench.kernels import Timing
from ggml_gpu.bench.models import ModelTiming
from ggml_gpu.bench.planning import PlanningTime
from ggml_gpu.bench.suite import kernel_timings, model_timings, planning_times
from ggml_gpu.cli import options, output

_MODELS = "GGUF files, or q8_0, q4_k_m, q4_0 or f16 for a generated Llama-3-8B shape. Without any, kernels are timed."


def bench(
    models: Annotated[list[str] | None, typer.Argument(help=_MODELS)] = None,
    only: Annotated[
        list[str] | None, typer.Option(help="Time only the kernels with this text in their name, or `planning`.")
    ] = None,
    peer: Annotated[
        list[Path] | None, typer.Option(help="Another backend's llama-bench, to time on the same models.", exists=True)
    ] = None,
    profile: Annotated[str, typer.Option(help="The CPU build that models equal.")] = "avx2",
    threads: Annotated[int, typer.Option(help="The CPU threads that models play, and that the CPU gets.")] = 16,
    fuse: options.Fuse = True,
    adapter: options.Adapter = None,
    as_json: options.Json = False,
) -> None:
    """Time kernels or whole models beside the real CPU ggml and the memory's ceiling. Bits are checked first."""
    wanted = Options(profile, None, adapter, fuse=fuse)
    device = Device(threads=threads, adapter=adapter)
    kernels = [] if models else list(output.tracked(kernel_timings(device, only or []), "Timing"))
    planning = [] if models else list(output.tracked(planning_times(wanted, threads, only or []), "Planning"))
    timings = list(output.tracked(model_timings(device, models, wanted, peer or []), "Timing")) if models else []
    if as_json:
        output.print_json(
            {"adapter": str(device.gpu.adapter), "kernels": kernels, "planning": planning, "models": timings}
        )
    else:
        output.say(f"{device.gpu.adapter}, {device.arithmetic.name} arithmetic")
        if kernels:
            output.table(["Kernel", "Bits", ">Time", ">GPU", ">CPU", "Unit", ">Of copy"], map(_row, kernels))
        _print_planning(planning)
        for timing in timings:
            _print_model(timing)
    differing = [one.differing for one in kernels] + [one.differing for one in planning]
    raise typer.Exit(1 if any(differing) or any(one.differing for one in timings) else 0)


def _row(timing: Timing) -> tuple[str | None, ...]:
    return (
        timing.name,
        _bits(timing.differing),
        f"{timing.seconds * 1e6:,.1f} us" if timing.seconds else None,
        f"{timing.rate:.4g}" if timing.rate else None,
        f"{timing.cpu_rate:.3g}" if timing.cpu_rate else None,
        timing.unit,
        f"{timing.share_of_copy:.0%}" if timing.share_of_copy else None,
    )


def _print_planning(times: list[PlanningTime]) -> None:
    def row(time: PlanningTime) -> tuple[str | None, ...]:
        figures = (
            f"{seconds * 1e3:.1f} ms" if seconds else None for seconds in (time.median_seconds, time.worst_seconds)
        )
        return time.name, _bits(time.differing), *figures

    if times:
        output.table(["Host time to take", "Bits", ">Median", ">Worst"], map(row, times))


def _bits(differing: int | None) -> str:
    if differing is None:
        return "not compared"
    return f"{differing:,} differ" if differing else "equal"


def _print_model(timing: ModelTiming) -> None:
    output.say(f"{timing.name}: {timing.differing:,} logits differ from the CPU's")
    lengths = timing.lengths
    rows = [(name, f"{rates.prompt:,.1f}", f"{rates.generating:,.1f}") for name, rates in timing.rates.items()]
    output.table(["Backend, tok/s", f">pp{lengths.prompt}", f">tg{lengths.steps}"], rows)
    figures = {
        f"Generating after {lengths.depth:,} tokens": (timing.deep_rate, "{:,.1f} tok/s"),
        "Share of the memory ceiling": (timing.share_of_ceiling, "{:.0%}"),
        "Host time for a token": (timing.host_seconds and timing.host_seconds * 1e3, "{:.2f} ms"),
        "GPU memory, to llama.cpp's buffers": (timing.memory_ratio, "{:.3f}"),
        "Warm start to the first token": (timing.first_token_seconds, "{:.1f} s"),
    }
    output.table(["Figure", ">Value"], [(name, form.format(x)) for name, (x, form) in figures.items() if x is not None])
    _print_planning(timing.planning)
    for name, kernels in timing.profiles.items():
        total = sum(kernel.seconds for kernel in kernels)
        output.table(
            [f"Kernels of a {name}", ">Dispatches", ">Each, us", ">Share"],
            [
                (k.name, k.dispatches, f"{k.seconds / k.dispatches * 1e6:,.1f}", f"{k.seconds / total:.1%}")
                for k in kernels
            ],
        )
