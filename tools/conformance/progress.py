"""Lets a run of hours be cut into pieces: what has passed is kept in the cache, and is not run again."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

import ggml_gpu
from ggml_gpu.core.cache import cache_folder
from ggml_gpu.core.files import write_atomically
from ggml_gpu.runtime import templates


class _Result(Protocol):
    @property
    def failed(self) -> bool: ...


Result = TypeVar("Result", bound=_Result)


def folder_for(*identity: object) -> Path:
    """Any change to the package or its shaders gives another folder."""
    digest = hashlib.sha256(repr(identity).encode())
    for file in sorted({*Path(ggml_gpu.__file__).parent.rglob("*"), *templates.FOLDER.rglob("*")}):
        if file.is_file() and file.suffix != ".pyc":
            digest.update(file.read_bytes())
    return cache_folder("conformance") / digest.hexdigest()[:32]


@dataclass(frozen=True)
class Progress:
    folder: Path
    deadline: float  # by time.monotonic(); no job starts after it

    def result(self, name: str, kind: type[Result], work: Callable[[], Result]) -> Result | None:
        """The kept result, or a new one while there is time."""
        file = self.folder / f"{hashlib.sha256(name.encode()).hexdigest()[:32]}.json"
        if file.exists():
            return kind(**json.loads(file.read_bytes()))
        if time.monotonic() > self.deadline:
            return None
        result = work()
        if not result.failed:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_atomically(file, json.dumps(vars(result)))
        return result
