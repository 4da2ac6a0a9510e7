"""Seeded test data. It is made from random bits and exact scaling, so it is the same on every machine."""

import math
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.core.types import BY_NAME
from ggml_gpu.cpu.quants import WEIGHT_TYPES

KINDS = ("random", "heavy", "subnormal", "overflow", "zero", "special")

# The powers of two that rows take in turn. Rows of two operands meet in every combination.
_ROW_EXPONENTS = {
    ("subnormal", "float32"): (-70, -140, 0, -64, -127, -100, -30),
    ("subnormal", "float16"): (-20, -14, 0, -23, -8),
    ("overflow", "float32"): (0, 62, 14, 126, 17, 64, 110),
    ("overflow", "float16"): (14, 0, 8, 12),
}


class Inputs:
    def __init__(self, seed: str, kind: str = "random") -> None:
        self._bits = np.random.PCG64(zlib.crc32(seed.encode()))
        self.kind = kind

    def bytes(self, *shape: int) -> NDArray[np.uint8]:
        count = math.prod(shape)
        return self._bits.random_raw(-(-count // 8)).view(np.uint8)[:count].reshape(shape)

    def integers(self, limit: int, *shape: int) -> NDArray[np.int32]:
        return (self.bytes(math.prod(shape) * 4).view(np.uint32) % limit).astype(np.int32).reshape(shape)

    def floats(self, *shape: int, dtype: str = "float32", kind: str | None = None) -> NDArray[Any]:
        """Values within 2 of zero, and then made heavy-tailed, tiny, huge, sparse or not finite."""
        kind = kind or self.kind
        rows, length = math.prod(shape[:-1]), shape[-1]
        values = self.bytes(rows, length * 4).view(np.int32) * 2.0**-30
        if kind == "heavy":
            spread = 12 if dtype == "float32" else 7
            values = np.ldexp(values, self.integers(spread, rows, length) - self.integers(spread, rows, length))
        elif kind in ("subnormal", "overflow"):
            values = np.ldexp(values, np.resize(_ROW_EXPONENTS[kind, dtype], (rows, 1)))
        elif kind == "zero":
            values *= self.integers(3, rows, length) == 0  # which keeps the sign
            values[::3] *= 0
            values[1::3, : length // 2] = 0
        elif kind == "special":
            affected = np.arange(1, rows, 3)
            values[affected, self.integers(length, len(affected))] = np.resize([np.inf, np.nan, -np.inf], len(affected))
        with np.errstate(over="ignore", under="ignore"):
            return values.astype(dtype).reshape(shape)

    def matrix(self, type: str, *shape: int, kind: str | None = None) -> NDArray[Any]:
        """Floats, or rows of blocks with every possible code."""
        layout = BY_NAME[type]
        if layout.dtype:
            return self.floats(*shape, dtype=layout.dtype, kind=kind)
        counts = (*shape[:-1], shape[-1] // layout.block)
        blocks = self.bytes(*counts, layout.size)
        self._set_scales(type, blocks, kind or self.kind)
        return blocks.reshape(*shape[:-1], -1)

    def _set_scales(self, type: str, blocks: NDArray[np.uint8], kind: str) -> None:
        """Gives random blocks the sizes of a kind."""

        def float_bytes(dtype: str) -> NDArray[np.uint8]:
            return self.floats(*blocks.shape[:-1], dtype=dtype, kind=kind)[..., None].view(np.uint8)

        if type == "bf16":
            blocks[:] = float_bytes("float32")[..., 2:]
        elif type == "f8_e4m3":
            if kind != "special":
                blocks[blocks & 0x7F == 0x7F] = 0x80  # its NaN
        elif type == "mxfp4":
            blocks[..., :1] = (float_bytes("float32").view(np.uint32) >> 23).astype(np.uint8)
        elif type == "iq1_m":
            nibbles = float_bytes("float16").view(np.uint16) >> np.arange(0, 16, 4) & 15
            blocks[..., 49::2] = blocks[..., 49::2] & 15 | nibbles << 4
        else:
            for at in WEIGHT_TYPES[type].half_scales:
                blocks[..., at : at + 2] = float_bytes("float16")
