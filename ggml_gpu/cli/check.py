from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ggml_gpu.cli import options, output
from ggml_gpu.validate.receipts.replay import check_receipt


def check(
    receipt: Annotated[Path, Argument(help="A file from `run --receipt`.")],
    on: Annotated[str, Option(help="gpu, or cpu for stock llama.cpp, which needs no GPU.")] = "gpu",
    model: Annotated[str | None, Option(help="The model, if it is not beside the receipt or in this folder.")] = None,
    adapter: options.Adapter = None,
    as_json: options.Json = False,
) -> None:
    """Repeat the run of a receipt, and confirm it or name the first step that differs."""
    verdict = check_receipt(receipt, on, model, adapter, lambda steps: output.tracked(steps, "Checking"))
    if as_json:
        output.print_json(verdict)
    else:
        output.say(verdict.message)
    raise Exit(0 if verdict.result == "confirmed" else 1)
