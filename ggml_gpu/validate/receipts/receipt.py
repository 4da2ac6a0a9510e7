"""The receipt's file. Every later release must read every earlier version: docs/receipts.md has the format."""

import hashlib
import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, get_args, get_origin

from ggml_gpu.core.errors import FileError
from ggml_gpu.core.files import write_atomically

FORMAT, VERSION = "ggml-gpu receipt", 2
_MAX_SIZE = 1 << 28


class EditedError(FileError):
    """A receipt does not match its checksum."""


@dataclass(frozen=True)
class Receipt:
    """Version 2, field for field. It names no other class, so that changing one cannot change the format."""

    made_by: str
    made_on: str
    model: str  # a file's name, with no folder
    hub: str  # OWNER/REPOSITORY/FILE.gguf if it came from there
    sha256: list[str]  # of each part of the model
    ggml: str
    environment: list[str]  # NAME=VALUE, of the variables that change llama.cpp's graphs
    profile: str
    traits: dict[str, Any]  # the value of each of that profile's. Version 1 has none, as its profile is a preset
    repack: bool
    threads: int
    context: int
    ubatch: int
    flash: str
    cache_type: str
    temperature: float
    top_k: int
    top_p: float
    min_p: float
    repeat_penalty: float
    seed: int
    prompt: list[int]
    tokens: list[int]
    digests: list[str]  # of the logits from which each token was chosen


def checksum(content: dict[str, Any]) -> str:
    """Of the values, not of their layout."""
    plain = json.loads(json.dumps(content), parse_float=_number)
    return hashlib.sha256(json.dumps(plain, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _number(text: str) -> float:
    """Tools write 1.0 as 1, and 1 as 1.0."""
    return int(float(text)) if float(text).is_integer() else float(text)


def write_receipt(path: Path, receipt: Receipt) -> None:
    content = {"format": FORMAT, "version": VERSION} | asdict(receipt)
    content["checksum"] = checksum(content)
    lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in content.items())
    write_atomically(path, f"{{\n{lines}\n}}\n")


def read_receipt(path: Path) -> Receipt:
    content = _read_json(path)
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise FileError(f"{path} is not a receipt of ggml-gpu")
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        raise FileError(f"{path} is a receipt of version {version}; this release reads {VERSION}, so upgrade ggml-gpu")
    if content.pop("checksum", None) != checksum(content):
        raise EditedError(f"{path} was edited after it was written: its content does not match its checksum")
    if version == 1:
        content["traits"] = {}
    for field in fields(Receipt):
        if not _is_a(content.get(field.name), field.type):
            raise FileError(f"{path} is damaged: {field.name!r} is missing or of the wrong type")
    receipt = Receipt(**{field.name: content[field.name] for field in fields(Receipt)})
    if version not in (1, VERSION) or not receipt.prompt or not 0 < len(receipt.tokens) == len(receipt.digests):
        raise FileError(f"{path} is damaged: it needs a version, a prompt, and a digest for each of its tokens")
    return receipt


def _read_json(path: Path) -> Any:
    if path.stat().st_size > _MAX_SIZE:
        raise FileError(f"{path} is too large to be a receipt")
    try:
        return json.loads(path.read_bytes(), parse_float=_number)  # which takes UTF-8, 16 and 32, and a BOM
    except (ValueError, RecursionError) as error:
        raise FileError(f"{path} is not a receipt, or is cut short or damaged: it is not JSON ({error})") from None


def _is_a(value: Any, kind: Any) -> bool:
    if get_origin(kind) is list:
        return type(value) is list and all(_is_a(item, *get_args(kind)) for item in value)
    return type(value) is (get_origin(kind) or kind) or (kind is float and type(value) is int)
