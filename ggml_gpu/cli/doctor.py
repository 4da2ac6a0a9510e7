import typer

from ggml_gpu.api.executor import Executor
from ggml_gpu.cases.qualify import examine
from ggml_gpu.cli import options, output
from ggml_gpu.runtime.adapters import adapters, choose_adapter


def doctor(as_json: options.Json = False) -> None:
    """Show each adapter, what its floats do, and the form of arithmetic chosen for it."""
    default = choose_adapter()
    findings = [examine(adapter, Executor) for adapter in output.tracked(adapters(), "Checking adapters")]
    if as_json:
        output.print_json({"default": default.index, "adapters": findings})
    else:
        for found in findings:
            output.say(f"{found.index}: {found.name}{' (default)' if found.index == default.index else ''}")
            rows = [(name, f"{share:.2%}") for name, share in found.wrong.items()]
            output.table(["Its own instructions", ">Results that differ from IEEE 754"], rows)
            output.say(f"Arithmetic: {found.arithmetic}" if found.arithmetic else f"Refused: {found.refused}")
    raise typer.Exit(2 if findings[default.index].refused else 0)
