"""Cases of the ops that sum, search or sort rows."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.cases.case import Case
from ggml_gpu.cases.families.rows import cancelling, on_rows, order_matters
from ggml_gpu.cases.inputs import KINDS, Inputs
from ggml_gpu.cpu.profile import STOCK_PROFILES

Rows = Callable[[Inputs, int], NDArray[Any]]


def _applied(op: str, shape: tuple[int, ...], axes: tuple[int, ...] = (0, 1, 2, 3), **settings: Any) -> Case:
    return on_rows(op, f"as {list(axes)}", lambda g, a: getattr(g, op)(g.permute(a, *axes)), shape, **settings)


def _crafted(op: str, detail: str, rows: Rows, length: int, *arguments: Any) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        return getattr(g, op)(g.tensor(rows(inputs, length).astype(np.float32)), *arguments)

    return Case(op, " ".join([f"{detail} rows of {length}", *map(str, arguments)]), build)


def _cancelling_total(transposed: bool) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        a = g.tensor(cancelling(inputs, 30, 70))
        return g.sum(g.transpose(a) if transposed else a)

    return Case("sum", f"that cancels{', transposed' if transposed else ''}", build)


def _distinct(inputs: Inputs, length: int) -> NDArray[Any]:
    return inputs.floats(3, length, kind="heavy")


def _tied(inputs: Inputs, length: int) -> NDArray[Any]:
    """From two values to a few ties, with zeros of both signs and subnormals."""
    levels = inputs.integers(1 << 20, 5, length) % np.array([[2], [5], [length // 4 + 1], [length], [8 * length]])
    sizes = np.ldexp(levels - 1, np.resize([0, -149], (5, 1)))
    return np.asarray(np.where(inputs.integers(2, 5, length), sizes, -sizes))


def _with_nans(inputs: Inputs, length: int) -> NDArray[Any]:
    affected = inputs.integers(1 << 20, 9, length) % np.array([[1], [2], [2], [2], [3], [3], [9], [9], [length]]) == 0
    return np.where(affected, np.nan, inputs.floats(9, length))


def _nan_pivot(inputs: Inputs, length: int) -> NDArray[Any]:
    """The first split goes by place alone, so that the last pass moves most elements a long way."""
    rows = inputs.floats(2, length)
    rows[:, [1, length // 2, -1]] = np.nan
    rows[1] = np.sort(rows[1])[::-1]
    rows[1, length // 2] = np.nan
    return rows


def _badly_splitting(inputs: Inputs, length: int) -> NDArray[Any]:
    """Rows with ties on which the median of three fails so often that std::sort turns to its heap."""
    half = length // 2
    rising = np.arange(half)
    musser = np.concatenate([np.where(rising % 2, half + rising, rising + 1), 2 * rising + 2])
    organ = np.concatenate([rising, rising[::-1]])
    return np.stack([musser // 2, musser // 3, -musser // 2, organ, -organ])


def _sorts() -> Iterator[Case]:
    families = {"distinct": _distinct, "tied": _tied}
    for length in (1, 16, 17, 60, 256, 257, 1024):
        for detail, rows in families.items():
            yield from (_crafted("argsort", detail, rows, length, order) for order in ("asc", "desc"))
            yield from (_crafted("top_k", detail, rows, length, k) for k in sorted({1, length // 7 + 1, length}))
    yield _crafted("top_k", "tied", _tied, 2048, 500)
    for length in (12, 60, 300):
        yield _crafted("argsort", "NaN", _with_nans, length, "desc")
        yield _crafted("top_k", "NaN", _with_nans, length, 8)
    yield from (_crafted("argsort", "badly splitting", _badly_splitting, length, "asc") for length in (256, 1024))
    yield _crafted("argsort", "NaN pivot", _nan_pivot, 1024, "desc")
    yield _crafted("top_k", "badly splitting", _badly_splitting, 2048, 2048)
    yield on_rows("argsort_top_k", "", lambda g, a: g.cont(g.argsort_top_k(a, 4)), (2, 3, 60), kind="zero")


def cases() -> Iterator[Case]:
    for kind in KINDS:
        for op in ("sum_rows", "mean", "cumsum"):
            yield from (_applied(op, (2, 3, 7, length), (0, 2, 1, 3), kind=kind) for length in (1, 33, 700))
        yield from (_applied("sum", (3, 5, 33), axes, kind=kind) for axes in ((0, 1, 2, 3), (0, 2, 1, 3), (1, 0, 2, 3)))
        yield from (_applied("argmax", (7, length), kind=kind) for length in (33, 700))
    for profile in STOCK_PROFILES:
        yield from (_applied(op, (2, 70_001), kind="heavy", profile=profile) for op in ("mean", "cumsum", "sum"))
    for length in (64, 1024):
        yield _crafted("sum_rows", "cancelling", lambda inputs, n: cancelling(inputs, 40, n), length)
        yield _crafted("sum_rows", "nearly tied", lambda inputs, n: order_matters(inputs, n, 1), length)
    yield from (_cancelling_total(transposed) for transposed in (False, True))
    yield from (_crafted("argmax", detail, rows, 40) for detail, rows in (("tied", _tied), ("NaN", _with_nans)))
    yield from _sorts()
