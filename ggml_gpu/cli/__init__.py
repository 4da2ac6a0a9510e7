"""The `ggml-gpu` command. Its exit status is 0 for success or equal, 1 for a difference and 2 for an error."""

import logging
import sys

import typer

from ggml_gpu.cli import bench, doctor, inspect, output, verify
from ggml_gpu.errors import Error

app = typer.Typer(
    help="A ggml backend whose results equal the CPU's, bit for bit.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (verify.verify, inspect.inspect, doctor.doctor, bench.bench):
    app.command()(command)


def main() -> None:
    log = logging.getLogger("ggml_gpu")
    log.setLevel(logging.INFO)
    log.addHandler(output.LogHandler())
    try:
        app(prog_name="ggml-gpu")
    except Exception as error:  # Python's own status for an exception is 1, which would mean a difference
        output.remark(f"error: {error if isinstance(error, Error | OSError) else repr(error)}")
        sys.exit(2)
