import json
from typing import Annotated

import typer

from ggml_gpu.backend.launch import launch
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
        bool, typer.Option("--check", help="Repeat each node on the CPU, and fail if a bit differs.")
    ] = False,
    report: Annotated[
        typer.FileTextWrite | None, typer.Option(help="Write what happened to this JSON file.", lazy=False)
    ] = None,
) -> None:
    """Run an unmodified llama.cpp program, such as llama-server, on the GPU."""
    status, journal = launch(
        command, "ggml_gpu.hosts.llama.host:LLAMA", Options(profile, threads, adapter, repack, fuse, check)
    )
    if report:
        json.dump(vars(journal) | {"status": status}, report, indent=2)
    if not journal.loaded and status >= 0:
        raise UnsupportedError(
            f"{command[0]} never loaded the plug-in, so nothing ran on the GPU; "
            "it must be built on ggml 1.0.0 with GGML_BACKEND_DL=ON, and call ggml_backend_load_all"
        )
    if check:
        output.remark(
            f"ggml-gpu: {journal.checked.total():,} nodes equal the CPU's; {len(journal.differences):,} differ"
        )
    if not journal.computed and not journal.errors and status == 0:
        output.remark("ggml-gpu: the program gave the GPU no work")
    raise typer.Exit(1 if journal.differences else 2 if journal.errors else status if status >= 0 else 128 - status)
