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
