"""Comparing results as bits. Any NaN stands for any other, and nothing else is forgiven."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Difference:
    index: int
    expected: str  # in hex
    got: str
    ulps: int | None  # None unless both are floats and neither is NaN

    def __str__(self) -> str:
        distance = "" if self.ulps is None else f" ({self.ulps:,} ULP)"
        return f"element {self.index}: CPU {self.expected}, GPU {self.got}{distance}"


@dataclass(frozen=True)
class Comparison:
    values: int
    differing: int
    first: Difference | None = None


def bits_of(values: NDArray[Any]) -> NDArray[Any]:
    """Flat unsigned integers, with every NaN made the same."""
    flat = np.ascontiguousarray(values).reshape(-1)
    if flat.dtype.kind == "f":
        flat = np.where(np.isnan(flat), flat.dtype.type("nan"), flat)
    return flat.view(f"u{flat.itemsize}")


def digest(values: NDArray[Any]) -> str:
    return hashlib.sha256(bits_of(values).data).hexdigest()[:16]


def compare(expected: NDArray[Any], got: NDArray[Any]) -> Comparison:
    if (expected.size, expected.dtype) != (got.size, got.dtype):
        raise ValueError(f"cannot compare {expected.size} of {expected.dtype} with {got.size} of {got.dtype}")
    ours, theirs = bits_of(got), bits_of(expected)
    differs = ours != theirs
    if not differs.any():
        return Comparison(expected.size, 0)
    index = int(differs.argmax())
    pair = [int(theirs[index]), int(ours[index])]
    ulps = None
    if expected.dtype.kind == "f" and not (np.isnan(expected.flat[index]) or np.isnan(got.flat[index])):
        sign = 1 << (8 * expected.itemsize - 1)
        ranks = [sign - bits if bits & sign else bits for bits in pair]
        ulps = abs(ranks[0] - ranks[1])
    texts = [f"0x{bits:0{2 * expected.itemsize}x}" for bits in pair]
    return Comparison(expected.size, int(differs.sum()), Difference(index, texts[0], texts[1], ulps))
