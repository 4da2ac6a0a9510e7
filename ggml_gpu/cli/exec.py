import json
from typing import Annotated

import typer

from ggml_gpu.backend.launch import launch
from ggml_gpu.backend.plugin import WHERE_TO_GET_ONE
from ggml_gpu.backend.registration import Options
from ggml_gpu.cli import options, output
from ggml_gpu.core.errors import UnsupportedError


def exec(
    command: Annotated[list[str], typer.Argument(metavar="PROGRAM ...", help="The program and its arguments.")],
    profile: options.Profile = None,
    threads: Annotated[int | None, typer.Option(help="Play this many CPU threads, whatever the program uses.")] = None,
    adapter: options.Adapter = None,
    repack: options.Repack = True,
    fuse: options.Fuse = True,
    check: Annotated[
        bool, typer.Option("--check", help="Repeat each node on the CPU, and fail if a bit differs, fused or not.")
    ] = False,
    report: Annotated[
        typer.FileTextWrite | None, typer.Option(help="Write what happened to this JSON file.", lazy=False)
    ] = None,
) -> None:
    """Run an unmodified llama.cpp program, such as llama-server, on the GPU."""
    status, journal = launch(
        command, "ggml_gpu.hosts.llama.host:LLAMA", Options(profile, threads, adapter, repack, fuse, check)
    )
    tally = journal.tally
    if report:
        counts = {"checked": tally.on_gpu if check else {}} | vars(tally)
        messages = {"errors": journal.refusals + journal.errors, "differences": journal.differences}
        outcome = {"loaded": bool(journal.profile), "profile": journal.profile, "computed": bool(tally.on_gpu)}
        json.dump(outcome | messages | counts | {"status": status}, report, indent=2)
    if journal.refusals:
        raise UnsupportedError(f"{command[0]} was stopped: {journal.refusals[0]}")
    if not journal.profile and status >= 0:
        raise UnsupportedError(f"{command[0]} never loaded the plug-in, as it used no ggml. {WHERE_TO_GET_ONE}")
    if tally:
        output.remark(f"ggml-gpu: {tally}")
    if check:
        output.remark(f"ggml-gpu: {tally.on_gpu.total():,} nodes equal the CPU's; {len(journal.differences):,} differ")
    if not tally.on_gpu and not journal.errors and status == 0:
        output.remark("ggml-gpu: the program gave the GPU no work")
    raise typer.Exit(1 if journal.differences else 2 if journal.errors else status if status >= 0 else 128 - status)
