from typing import Annotated

import typer

from ggml_gpu.bench.kernels import Timing
from ggml_gpu.bench.suite import kernel_timings
from ggml_gpu.cli import options, output
from ggml_gpu.device import Device


def bench(
    only: Annotated[str, typer.Option(help="Time only the kernels with this text in their name.")] = "",
    adapter: options.Adapter = None,
    as_json: options.Json = False,
) -> None:
    """Time kernels beside the real CPU ggml and the copy ceiling. Bits are checked first."""
    device = Device(adapter=adapter)
    timings = list(output.tracked(kernel_timings(device, only), "Timing"))
    if as_json:
        output.print_json({"adapter": str(device.gpu.adapter), "kernels": timings})
    else:
        output.say(f"{device.gpu.adapter}, {device.arithmetic.name} arithmetic")
        output.table(["Kernel", "Bits", ">Time", ">GPU", ">CPU", "Unit", ">Of copy"], map(_row, timings))
    raise typer.Exit(1 if any(timing.differing for timing in timings) else 0)


def _row(timing: Timing) -> tuple[str | None, ...]:
    return (
        timing.name,
        f"{timing.differing:,} differ" if timing.differing else "equal",
        f"{timing.seconds * 1e6:,.1f} us" if timing.seconds else None,
        f"{timing.rate:.4g}" if timing.rate else None,
        f"{timing.cpu_rate:.3g}" if timing.cpu_rate else None,
        timing.unit,
        f"{timing.share_of_copy:.0%}" if timing.share_of_copy else None,
    )
