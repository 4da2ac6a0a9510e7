"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ggml_gpu.core.errors import ArgumentError

Json = Annotated[bool, Option("--json", help="Print the report as JSON.")]
Model = Annotated[str, Argument(help="A GGUF file, or OWNER/REPOSITORY/FILE.gguf on Hugging Face.")]
Adapter = Annotated[str | None, Option(help="An index, or part of a name, from `doctor`.")]
Profile = Annotated[str | None, Option(help="The CPU build to equal: a preset, or a string from `doctor`.")]
Repack = Annotated[bool, Option(help="Equal a CPU that repacks weights, as llama.cpp does by default.")]
Fuse = Annotated[bool, Option(help="Run several ops in one kernel. This changes no bit.")]
Threads = Annotated[int, Option(help="The number of CPU threads to play.")]
Prompt = Annotated[str | None, Option("--prompt", "-p", help="The prompt.")]
PromptFile = Annotated[Path | None, Option("--file", "-f", help="A UTF-8 file that holds the prompt.")]


def prompt_text(prompt: str | None, file: Path | None) -> str:
    """A file gives the same prompt whatever its line endings, and with or without a mark or a last line break."""
    if prompt is not None and file is None:
        return prompt
    if file is None or prompt is not None:
        raise ArgumentError("give the prompt either as -p TEXT or as -f FILE")
    try:
        text = file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ArgumentError(f"{file} is not UTF-8; save it as UTF-8") from None
    if "\0" in text:
        raise ArgumentError(f"{file} has NUL bytes, as UTF-16 does; save it as UTF-8")
    return text.rstrip("\n")
