"""The `ggml-gpu` command. Its exit status is 0 for success or equal, 1 for a difference and 2 for an error."""

import sys

import typer

from ggml_gpu.cli import bench, check, diff, doctor, exec, inspect, output, run, verify
from ggml_gpu.core.errors import describe
from ggml_gpu.core.terminal import log_to_terminal

app = typer.Typer(
    help="A ggml backend whose results equal the CPU's, bit for bit.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (run.run, check.check, diff.diff, verify.verify, inspect.inspect, doctor.doctor, bench.bench):
    app.command()(command)
app.command(context_settings={"allow_interspersed_args": False})(exec.exec)


def main() -> None:
    log_to_terminal()
    try:
        app(prog_name="ggml-gpu")
    except Exception as error:  # Python's own status for an exception is 1, which would mean a difference
        output.remark(f"error: {describe(error)}")
        sys.exit(2)
