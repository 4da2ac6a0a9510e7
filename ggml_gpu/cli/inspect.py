from pathlib import Path
from typing import Annotated

import typer

from ggml_gpu.bridge.gguf.header import read_header
from ggml_gpu.bridge.gguf.metadata import Metadata
from ggml_gpu.cli import options, output

_SHOWN_ITEMS = 6
_SHOWN_CHARACTERS = 120


def inspect(
    model: Annotated[Path, typer.Argument(help="A GGUF file, or any part of a split one.")],
    as_json: options.Json = False,
) -> None:
    """Show a file's metadata and tensors. Long values are shortened, except in JSON."""
    header = read_header(model)
    tensors = header.tensors.values()
    if as_json:
        listed = [{"name": one.name, "type": one.type.name, "ne": one.ne, "bytes": one.size} for one in tensors]
        files = [str(path) for path in header.paths]
        output.print_json(
            {"files": files, "version": header.version, "metadata": dict(header.metadata), "tensors": listed}
        )
        return
    size = sum(one.size for one in tensors)
    output.say(f"GGUF version {header.version}: {len(tensors):,} tensors, {size:,} bytes, {len(header.paths)} file(s)")
    output.table(["Key", "Value"], [(key, _shortened(header.metadata, key)) for key in header.metadata])
    rows = [(one.name, one.type.name, " x ".join(map(str, one.ne)), one.size) for one in tensors]
    output.table(["Tensor", "Type", "ne", ">Bytes"], rows)


def _shortened(metadata: Metadata, key: str) -> str:
    value, length = metadata.head(key, _SHOWN_ITEMS)
    text = f"{value:.7g}" if isinstance(value, float) else str(value)
    if len(text) > _SHOWN_CHARACTERS:
        text = text[:_SHOWN_CHARACTERS] + "..."
    return f"{text} ({length:,} items)" if length and length > _SHOWN_ITEMS else text
