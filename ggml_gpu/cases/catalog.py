"""All the cases that `verify` and the tests run, and their recorded digests."""

import functools
import importlib
import json
import pkgutil
from pathlib import Path

from ggml_gpu.cases import families as package
from ggml_gpu.cases.case import Case

DIGESTS = Path(__file__).with_name("digests")


@functools.cache
def families() -> dict[str, tuple[Case, ...]]:
    names = [module.name for module in pkgutil.iter_modules(package.__path__)]
    return {name: tuple(importlib.import_module(f"{package.__name__}.{name}").cases()) for name in names}


def all_cases() -> list[Case]:
    return [case for cases in families().values() for case in cases]


@functools.cache
def recorded_digests() -> dict[str, str]:
    """The digest of the real ggml's result for each case, by name."""
    return {name: text for file in DIGESTS.glob("*.json") for name, text in json.loads(file.read_bytes()).items()}
