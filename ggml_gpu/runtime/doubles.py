"""Constants of the CPU's doubles, written as WGSL. They are given as bits, since an adapter may have no f64."""

import struct
from collections.abc import Sequence
from decimal import Decimal


def double(value: float | str) -> str:
    """A Wide, from a float or its hexadecimal form."""
    return f"wide_from_bits({_words(value)})"


def lookup(index: str, values: Sequence[float | str]) -> str:
    """The bits of values[index % len(values)], for a length that is a power of two.

    It is a tree of selects: a driver may copy an array for each thread that indexes it.
    """
    if len(values) == 1:
        return _words(values[0])
    half = len(values) // 2
    return f"select({lookup(index, values[:half])}, {lookup(index, values[half:])}, ({index} & {half}u) != 0u)"


def _words(value: float | str) -> str:
    low, high = struct.unpack("<2I", struct.pack("<d", float.fromhex(value) if isinstance(value, str) else value))
    return f"vec2u({low:#x}u, {high:#x}u)"


# Decimal is used so that no table depends on the host's libm.
EXP2_TABLE = [float(2 ** (Decimal(step) / 32)) for step in range(32)]

# logf and powf cut [0.7, 1.4) into sixteen ranges. These are glibc's choices of 1/c for a c in each.
LOG_INVERSES = [
    float.fromhex(text)
    for text in """
        1.661ec79f8f3be 1.571ed4aaf883d 1.49539f0f010b0 1.3c995b0b80385
        1.30d190c8864a5 1.25e227b0b8ea0 1.1bb4a4a1a343f 1.12358f08ae5ba
        1.0953f419900a7 1.0 1.e608cfd9a47acp-1 1.ca4b31f026aa0p-1
        1.b2036576afce6p-1 1.9c2d163a1aa2dp-1 1.886e6037841edp-1 1.767dcf5534862p-1
    """.split()  # noqa: SIM905
]
LOG_TABLE = [float((1 / Decimal(inverse)).ln()) for inverse in LOG_INVERSES]
LOG2_TABLE = [float((1 / Decimal(inverse)).ln() / Decimal(2).ln()) for inverse in LOG_INVERSES]
