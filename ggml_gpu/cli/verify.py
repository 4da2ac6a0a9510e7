from dataclasses import asdict
from typing import Annotated

import typer

from ggml_gpu.api.device import Device
from ggml_gpu.bridge.gguf.header import read_header
from ggml_gpu.bridge.gguf.hub import model_file
from ggml_gpu.cli import options, output
from ggml_gpu.core.errors import OracleError
from ggml_gpu.validate.verify.report import Report
from ggml_gpu.validate.verify.selection import checks_for, default_profile


def verify(
    name: Annotated[
        str | None, typer.Argument(metavar="[MODEL]", help="A model whose matrices and logits to compare.")
    ] = None,
    profile: options.Profile = None,
    threads: options.Threads = 4,
    adapter: options.Adapter = None,
    only: Annotated[str, typer.Option(help="Run only the built-in cases with this text in their name.")] = "",
    as_json: options.Json = False,
) -> None:
    """Run the GPU and the real ggml on the same inputs, and compare every bit."""
    model = model_file(name) if name else None
    if model:
        read_header(model)  # a bad file is refused before an adapter is checked
    report = Report()
    device = Device(profile or default_profile(report.notes), threads, adapter)
    for check in output.tracked(checks_for(device, model, bool(profile), only, report.notes), "Verifying"):
        report.add(check())
    if as_json:
        totals = {"values": report.values, "differing": report.differing}
        setting = {"adapter": str(device.gpu.adapter), "arithmetic": device.arithmetic.name, "profile": device.profile}
        output.print_json(setting | totals | asdict(report))
    else:
        output.say(f"{device.gpu.adapter}, {device.arithmetic.name} arithmetic, profile {device.profile}")
        rows = [(row.group, row.cases, row.values, row.differing) for row in report.rows]
        output.table(["Group", ">Cases", ">Values compared", ">Differing"], rows)
        for line in [*report.notes, *(f"First difference in {row.first}" for row in report.rows if row.first)]:
            output.say(line)
        output.say(f"{report.differing:,} of {report.values:,} values differ.")
    if not report.rows:
        raise OracleError("nothing could be compared")
    raise typer.Exit(1 if report.differing else 0)
