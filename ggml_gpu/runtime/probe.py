"""Finding the cheapest form of arithmetic that an adapter does correctly, by comparing each with the integer form."""

import itertools
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.core.dispatch import OUT, Dispatch, Variant
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.types import F32, I32
from ggml_gpu.core.view import View
from ggml_gpu.runtime import transfer
from ggml_gpu.runtime.arithmetic import INTEGER, Arithmetic
from ggml_gpu.runtime.gpu import Gpu
from ggml_gpu.runtime.program import Program

# The columns of probe.wgsl, and the field of Arithmetic that each one tests.
COLUMNS = {
    "add": "fma",
    "multiply": "fma",
    "fma": "fma",
    "multiply then add": "fma",
    "add then subtract": "fma",
    "common factor": "fma",
    "integer to f32": "fma",
    "NaN spreads": "fma",
    "divide": "divide",
    "square root": "divide",
    "f32 to f16": "half",
    "f16 to f32": "half",
    "f64 add": "wide",
    "f64 multiply": "wide",
    "f64 divide": "wide",
    "integer to f64": "wide",
    "f64 fma": "wide fma",
}
_EDGES = [0, 1, 0x7FFFFF, 0x800000, 0x800001, 0x33000000, 0x33000001, 0x3F000000, 0x3F7FFFFF, 0x3F800000]
_EDGES += [0x3F800001, 0x477FEFFF, 0x477FF000, 0x7F7FFFFF, 0x7F800000, 0x7FC00000]


@dataclass(frozen=True)
class _Probe(Variant):
    columns: int


@dataclass(frozen=True)
class Findings:
    arithmetic: Arithmetic
    wrong: dict[str, float]  # for each column, the share of results that the adapter's own instructions get wrong


def inputs(count: int = 8192) -> NDArray[np.uint32]:
    """Rows of (a, b, c, unused) as bits: edge values, and `count` of each kind that has caught a driver out."""
    raw = np.random.PCG64(0).random_raw(count * 2).view(np.uint32).reshape(count, 4)

    def with_exponents(*lowest: int, spread: int = 4) -> NDArray[np.uint32]:
        exponents = np.array([*lowest, 0], np.uint32) + (raw >> 23) % spread
        return (raw & 0x807FFFFF | exponents << 23).astype(np.uint32)

    # Products of 12-bit factors end exactly half way, so a far smaller addend decides a fused result.
    ties = with_exponents(127, 127, 40) & 0xFFFFF800 | 0x800
    edges = [edge | sign for edge in _EDGES for sign in (0, 1 << 31)]
    triples = np.array([(*triple, 0) for triple in itertools.product(edges, repeat=3)], np.uint32)
    ordinary, halves = with_exponents(126, 126, 126), with_exponents(100, 100, 100, spread=48)
    tiny = [with_exponents(0, 0, 0), with_exponents(56, 56, 0, spread=10), with_exponents(0, 124, 0, spread=8)]
    return np.concatenate([raw, ordinary, halves, halves & 0xFFFFF000, ties, *tiny, triples])


def results(gpu: Gpu, arithmetic: Arithmetic, rows: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """The bits of each column for each row, with every NaN made the same."""
    views = {"inputs": View.packed(I32, (4, len(rows))), "out": View.packed(F32, (len(COLUMNS), len(rows)))}
    transfer.write(gpu, views["inputs"].memory, 0, rows.data.cast("B"))
    dispatch = Dispatch(_Probe("probe", len(COLUMNS)), ceil_div(len(rows), 64), 64, views, OUT)
    Program.of(gpu, arithmetic, [dispatch]).submit()
    bits = np.empty((len(rows), len(COLUMNS)), np.uint32)
    transfer.read(gpu, views["out"].memory, 0, bits.data.cast("B"))
    bits[bits & 0x7FFFFFFF > 0x7F800000] = 0x7FC00000
    return bits


def probe(gpu: Gpu) -> Findings:
    rows = inputs()
    expected = results(gpu, INTEGER, rows)

    def wrong(arithmetic: Arithmetic) -> dict[str, float]:
        shares = (results(gpu, arithmetic, rows) != expected).mean(axis=0)
        return dict(zip(COLUMNS, map(float, shares), strict=True))

    def right_fields(shares: dict[str, float]) -> set[str]:
        return set(COLUMNS.values()) - {COLUMNS[column] for column, share in shares.items() if share}

    own = wrong(Arithmetic("native", "native", "native", "native" if gpu.has_f64 else "integer"))
    native = right_fields(own)
    by_f64 = right_fields(wrong(Arithmetic("f64", "f64"))) if gpu.has_f64 and {"fma", "divide"} - native else set()

    def form(field: str) -> Literal["native", "f64", "integer"]:
        return "native" if field in native else "f64" if field in by_f64 else "integer"

    if form("fma") == "integer":
        return Findings(INTEGER, own)
    wide: Literal["native", "unfused"] = "native" if "wide fma" in native else "unfused"
    chosen = Arithmetic(
        form("fma"),
        form("divide"),
        half="native" if "half" in native else "integer",
        wide=wide if "wide" in native and gpu.has_f64 else "integer",
    )
    unguarded = replace(chosen, flushes=False)
    return Findings(chosen if any(wrong(unguarded).values()) else unguarded, own)
