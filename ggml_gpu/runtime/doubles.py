"""Constants of the CPU's doubles, written as WGSL. They are given as bits, since an adapter may have no f64."""

import functools
import struct


def double(value: float | str) -> str:
    """A Wide, from a float or its hexadecimal form."""
    return f"wide_from_bits({_words(value)})"


@functools.cache
def lookup(index: str, table: str) -> str:
    """The bits of an entry of a table of hexadecimal doubles. Their number is a power of two, and the index wraps.

    It is a tree of selects: a driver may copy an array for each thread that indexes it.
    """
    return _select(index, table.split())


def _select(index: str, values: list[str]) -> str:
    if len(values) == 1:
        return _words(values[0])
    half = len(values) // 2
    return f"select({_select(index, values[:half])}, {_select(index, values[half:])}, ({index} & {half}u) != 0u)"


def _words(value: float | str) -> str:
    low, high = struct.unpack("<2I", struct.pack("<d", float.fromhex(value) if isinstance(value, str) else value))
    return f"vec2u({low:#x}u, {high:#x}u)"
