"""Writing the files that users ask for."""

import os
import secrets
import tempfile
from collections.abc import Iterable
from pathlib import Path

from ggml_gpu.core.errors import ArgumentError


def require_writable(path: Path, inputs: Iterable[Path | None]) -> None:
    """Refuses a place before the work whose result would be lost there, or would destroy one of its inputs."""
    if path.exists() and not path.is_file():
        raise ArgumentError(f"cannot write {path}: it is not a plain file")
    if path.exists() and any(map(path.samefile, filter(None, inputs))):
        raise ArgumentError(f"cannot write {path}: the run reads that file")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise ArgumentError(f"cannot write {path}: {error.strerror}") from None


def write_atomically(path: Path, text: str) -> None:
    """The file is whole or as it was, whenever the program stops."""
    partial = path.resolve().with_name(f".ggml-gpu-{secrets.token_hex(8)}")
    try:
        with partial.open("x", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path.resolve())
    finally:
        partial.unlink(missing_ok=True)
