"""Cases of the norms and of soft_max."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.cases.case import Case
from ggml_gpu.cases.inputs import KINDS, Inputs
from ggml_gpu.cpu.profile import STOCK_PROFILES

Operation = Callable[[Any, Any], Any]


def on_rows(group: str, detail: str, operation: Operation, shape: tuple[int, ...], **settings: Any) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        return operation(g, g.tensor(inputs.floats(*shape)))

    return Case(group, f"{list(shape)} {detail}".strip(), build, **settings)


def _norm(op: str, length: int, eps: float = 1e-5, **settings: Any) -> Case:
    return on_rows(op, f"eps {eps}", lambda g, a: getattr(g, op)(a, eps), (2, 7, length), **settings)


def _gapped(g: Any, a: Any) -> Any:
    """Part of a tensor of the shape (2, 6, 5, 40)."""
    return g.view_4d(a, 33, 3, 5, 2, 160, 800, 4800, 12)


def _viewed(op: str, view: Operation, detail: str, kind: str = "heavy") -> Case:
    return on_rows(op, detail, lambda g, a: getattr(g, op)(view(g, a), 1e-6), (2, 6, 5, 40), kind=kind)


def order_matters(inputs: Inputs, length: int, power: int) -> NDArray[np.float32]:
    """Rows whose terms, the elements to this power, sum in f64 to a tie between two floats if the CPU adds them.

    A large term and half its last place come at some point. The rest are too small to count after those, but
    count when they are first added to each other.
    """
    large = 1 + inputs.integers(1 << 21, 24) / 2**23
    rows = np.full((24, length), 2.0 ** (-54 // power))
    for row, value, start in zip(rows, large, np.resize([0, 1, 2, length // 2, length - 2, 0], 24), strict=True):
        row[start : start + 2] = value, 2.0 ** (-24 // power)
    return rows.astype(np.float32)


def cancelling(inputs: Inputs, *shape: int) -> NDArray[np.float32]:
    """Rows in which two huge elements cancel, and take the low digits of those between with them."""
    rows = inputs.floats(*shape).reshape(-1, shape[-1])
    for number, row in enumerate(rows):
        first = number % (shape[-1] // 2)
        row[[first, -1 - first]] = np.ldexp([1, -1], 20 + number % 30)
    return rows.reshape(shape)


def _crafted(op: str, length: int) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        rows = cancelling(inputs, 40, length) if op == "norm" else order_matters(inputs, length, 2)
        return getattr(g, op)(g.tensor(rows), 0.0)

    return Case(op, f"rows of {length} that need the sum in order", build)


def _norms() -> Iterator[Case]:
    for kind in KINDS:
        for op in ("rms_norm", "l2_norm"):
            yield from (_norm(op, length, eps, kind=kind) for length, eps in ((1, 1e-5), (67, 0.0), (1100, 1e-5)))
        for profile in STOCK_PROFILES:
            yield from (_norm("norm", n, eps, kind=kind, profile=profile) for n, eps in ((7, 1e-5), (77, 0.0)))
        yield _norm("norm", 2100, kind=kind)
        yield _viewed("norm", lambda g, a: g.transpose(a), "transposed", kind)
        yield on_rows("group_norm", "in 3", lambda g, a: g.group_norm(a, 3, 1e-6), (2, 7, 2, 33), kind=kind)
    yield _norm("rms_norm", 576, kind="heavy", quick=True)
    yield on_rows("rms_norm", "bf16", lambda g, a: g.rms_norm(g.cast(a, "bf16"), 1e-6), (5, 67), kind="heavy")
    yield _viewed("l2_norm", lambda g, a: g.transpose(a), "transposed")
    for op in ("rms_norm", "norm", "l2_norm"):
        yield _viewed(op, _gapped, "with gaps")
        yield from (_crafted(op, length) for length in (64, 1024))
    yield on_rows("group_norm", "with gaps", lambda g, a: g.group_norm(_gapped(g, a), 4, 0.0), (2, 6, 5, 40))
    yield Case(
        "group_norm", "that cancels", lambda g, inputs: g.group_norm(g.tensor(cancelling(inputs, 6, 9, 70)), 3, 0.0)
    )


def masked(
    length: int, mask: str | None, max_bias: float = 0.0, sinks: bool = False, queries: int = 3, **settings: Any
) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        a = g.tensor(inputs.floats(2, 6, queries, length))
        entries = inputs.floats(1, 2, queries + 1, length, dtype=mask or "float32", kind="heavy")
        entries[inputs.integers(4, *entries.shape) == 0] = -np.inf
        entries[0, 1, 0] = -np.inf
        extra = {"sinks": g.tensor(inputs.floats(6, 1).reshape(6))} if sinks else {}
        return g.soft_max_ext(a, g.tensor(entries) if mask else None, 0.37, max_bias, **extra)

    detail = f"{queries} rows of {length}, mask {mask}, bias {max_bias}{', sinks' if sinks else ''}"
    return Case("soft_max", detail, build, **settings)


def _near_a_tie(g: Any, inputs: Inputs) -> Any:
    """A maximum, a second weight that brings 1 / sum near a tie, and many that vanish only when added in order."""
    rows = np.full((32, 4096), -39.0, np.float32)
    rows[:, 0] = 0
    rows[:, 8] = -17.3286795 - np.arange(32) * 2.0**-19  # about ln(2^-25)
    return g.soft_max(g.tensor(rows))


def _soft_maxima() -> Iterator[Case]:
    for profile in STOCK_PROFILES:
        for kind in KINDS:
            yield from (masked(length, None, kind=kind, profile=profile) for length in (5, 77))
            yield masked(77, "float32", 8.0, sinks=True, kind=kind, profile=profile)
        yield masked(2100, "float16", kind="heavy", queries=1, profile=profile)
    yield masked(32, "float16", kind="heavy")
    yield masked(33, None, sinks=True, kind="special")
    yield on_rows("soft_max", "", lambda g, a: g.soft_max(a), (1, 200_001), kind="heavy")
    yield Case("soft_max", "rows that need the sum in order", _near_a_tie)


def cases() -> Iterator[Case]:
    yield from _norms()
    yield from _soft_maxima()
