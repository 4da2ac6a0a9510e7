"""Printing. Everything goes through `plain`, so that no string from a file or a user can act on the terminal."""

import json
import math
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, is_dataclass
from typing import Any, TypeVar

from rich import box, progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ggml_gpu.core.terminal import escaped

T = TypeVar("T")

_out, _err = Console(), Console(stderr=True)
_UNLIMITED_WIDTH = 10_000


def plain(value: object) -> Text:
    return Text(escaped(str(value)))


def say(text: str) -> None:
    _out.print(plain(text), soft_wrap=True)


def remark(text: str) -> None:
    """A line that is not part of the report."""
    _err.print(plain(text), soft_wrap=True)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A column whose name starts with ">" is aligned right. Integers get separators, and None is blank."""
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in columns:
        grid.add_column(name.lstrip(">"), justify="right" if name.startswith(">") else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(plain("" if cell is None else f"{cell:,}" if type(cell) is int else cell) for cell in row))
    if _out.is_terminal:
        _out.print(grid, "")
        return
    # For a file or a pipe, each row is one line, with no padding at its end.
    wide = Console(width=_UNLIMITED_WIDTH)
    with wide.capture() as captured:
        wide.print(grid, "")
    print(*map(str.rstrip, captured.get().splitlines()), sep="\n")


def print_json(report: object) -> None:
    print(json.dumps(_json_value(report), indent=2))


def _json_value(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        return {key: _json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value  # JSON has no NaN


def tracked(items: Iterable[T], doing: str) -> Iterable[T]:
    """Shows progress, on a terminal only."""
    return progress.track(items, doing, console=_err, transient=True, disable=not _err.is_terminal)


def working(doing: str) -> AbstractContextManager[object]:
    """Shows that work of unknown length goes on, on a terminal only."""
    return _err.status(plain(doing)) if _err.is_terminal else nullcontext()


def stream(pieces: Iterable[str]) -> None:
    """Prints text that is already safe, as it comes, and ends the line."""
    try:
        for piece in pieces:
            print(piece, end="", flush=True)
    finally:
        print()
