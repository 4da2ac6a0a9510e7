from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ggml_gpu.bridge.gguf.header import read_header
from ggml_gpu.bridge.gguf.hub import model_file
from ggml_gpu.cli import options, output
from ggml_gpu.core.files import require_writable, write_atomically
from ggml_gpu.validate.diff.page import page_of
from ggml_gpu.validate.diff.session import diff_model
from ggml_gpu.validate.sides import parse_side

_SIDE = "gpu, cpu or another ggml device, with any settings: cpu:threads=2, gpu:profile=avx512,ubatch=32,flash=off."


def diff(
    model: options.Model,
    a: Annotated[str, Argument(help=_SIDE)],
    b: Annotated[
        str, Argument(help="The other side. Other settings are cache-type, repack, layers, adapter and fuse.")
    ],
    prompt: options.Prompt = None,
    file: options.PromptFile = None,
    steps: Annotated[int, Option("--tokens", "-n", min=1, help="Tokens to generate, each in one step.")] = 8,
    chat: Annotated[bool, Option(help="Put the prompt in the model's chat template.")] = True,
    isolate: Annotated[
        bool, Option("--isolate", help="Give each node the same inputs on both sides, and rank them by error.")
    ] = False,
    html: Annotated[Path | None, Option(help="Write a page with a map of the differences.")] = None,
    as_json: options.Json = False,
) -> None:
    """Run a model in two ways, and name the first node that differs, and why."""
    message = None if prompt is None and file is None else options.prompt_text(prompt, file)
    sides = parse_side(a), parse_side(b)
    path = model_file(model)
    header = read_header(path)  # a bad file is refused before an adapter is checked
    if html:
        require_writable(html, [*header.paths, file])
    report = diff_model(
        path, *sides, message, steps, chat=chat, isolate=isolate, progress=lambda all: output.tracked(all, "Comparing")
    )
    if html:
        write_atomically(html, page_of(report))
    if as_json:
        output.print_json(report)
    else:
        for heading, text in (*report.sides.items(), *report.findings()):
            output.say(f"{heading + ':':<18}{text}")
        if isolate and report.worst:
            rows = [(node.name, node.op, f"{node.error:.2g}", node.differing, node.values) for node in report.worst]
            output.say("")
            output.table(["Node", "Op", ">Own error", ">Differing", ">Values"], rows)
        output.say(report.verdict)
    raise Exit(1 if report.first else 0)
