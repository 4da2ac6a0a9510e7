"""Cases of the ops that move and convert elements."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.cases.case import Case
from ggml_gpu.cases.inputs import KINDS, Inputs
from ggml_gpu.core.types import BY_NAME
from ggml_gpu.cpu.quants import WEIGHT_TYPES
from ggml_gpu.ops.copy import FROM_FLOAT


def _permuted(type: str, *axes: int) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        a = g.tensor(inputs.matrix(type, 2, 3, 5, 7 * BY_NAME[type].block), type)
        return g.cont(g.permute(a, *axes))

    return Case("cont", f"{type} permuted {list(axes)}", build, "subnormal")


def _reshaped(g: Any, inputs: Inputs) -> Any:
    return g.cont_2d(g.transpose(g.tensor(inputs.floats(3, 4, 10))), 24, 5)


def _reshaped_and_cast(g: Any, inputs: Inputs) -> Any:
    return g.cpy(g.transpose(g.tensor(inputs.floats(3, 5, 7))), g.tensor(np.zeros((21, 5), np.float16)))


def _duplicated(g: Any, inputs: Inputs) -> Any:
    return g.dup(g.view_2d(g.tensor(inputs.bytes(9, 22).view(np.int16)), 5, 8, 22, 2))


def _from_floats(source: str, type: str, kind: str, length: int = 96, profile: str = "avx2") -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        floats = g.tensor(inputs.floats(3, 7, length, dtype="float16" if source == "f16" else "float32"))
        a = g.cast(floats, source) if source == "bf16" else floats
        result = g.cast(g.permute(a, 0, 2, 1, 3), type)
        # Blocks are compared as bytes, in which one NaN would not stand for another.
        return g.cast(result, "f32") if kind in ("overflow", "special") else result

    return Case("cast", f"{source} to {type}, rows of {length}", build, kind, profile)


def _every_code(source: str, type: str) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        size = BY_NAME[source].size
        return g.cast(g.tensor(np.arange(256**size, dtype=f"<u{size}").view(np.uint8), source), type)

    return Case("cast", f"every {source} to {type}", build)


def _rounding_edges(type: str) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        """Every sign, exponent and leading digits, at each type's tie and on both sides of it."""
        ends = np.array([0, 1, 0xFFF, 0x1000, 0x1001, 0x3000, 0x7FFF, 0x8000, 0x8001, 0xFFFF], np.uint32)
        bits = np.arange(1 << 16, dtype=np.uint32)[:, None] << 16 | ends
        return g.cast(g.tensor(bits.reshape(-1, 256).view(np.float32)), type)

    return Case("cast", f"f32 edges to {type}", build)


def _near_powers_of_two(type: str) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        """Blocks whose largest element is a power of two, or just far enough below one for log2f to tell, or not."""
        steps = np.array([0, 1, 2, 3, 5, 6, 11, 12, 22, 23, 44, 45, 88, 89], np.uint32)
        peaks = ((np.arange(1, 255, dtype=np.uint32)[:, None] << 23) - steps).view(np.float32).reshape(-1, 1)
        rows = (inputs.floats(len(peaks), 64) / 4 * peaks).astype(np.float32)
        rows[:, ::16] = peaks
        return g.cast(g.tensor(rows), type)

    return Case("cast", f"peaks near powers of two to {type}", build)


def _from_integers(g: Any, inputs: Inputs) -> Any:
    return g.cast(g.tensor(inputs.bytes(5, 400).view(np.int32) >> inputs.integers(32, 5, 100)), "f32")


def _dequantized(type: str) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        a = g.tensor(inputs.matrix(type, 2, 3, 3 * BY_NAME[type].block), type)
        return g.cast(g.permute(a, 0, 2, 1, 3), "f32")

    return Case("cast", f"{type} to f32", build, "heavy")


def _table(g: Any, inputs: Inputs, type: str, *shape: int) -> Any:
    if type in WEIGHT_TYPES or type in ("f32", "f16"):
        return g.tensor(inputs.matrix(type, *shape), type)
    return g.tensor(inputs.bytes(*shape[:-1], BY_NAME[type].row_size(shape[-1])), type)


def got_rows(type: str, length: int, kind: str = "random") -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        table = _table(g, inputs, type, 2, 3, 11, length)
        numbers = g.view_3d(g.tensor(inputs.integers(11, 2, 3, 8)), 7, 3, 2, 32, 96, 4)
        return g.get_rows(table, numbers)

    return Case("get_rows", f"{type}, rows of {length}", build, kind)


def _distinct(inputs: Inputs, limit: int, *shape: int) -> NDArray[np.int64]:
    rows = inputs.integers(1 << 30, math.prod(shape[:-1]), limit).argsort(kind="stable")
    return rows[:, : shape[-1]].reshape(shape).astype(np.int64)


def rows_set(type: str, length: int, numbers: str = "int64", source: str = "f32") -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        table = g.tensor(inputs.bytes(2, 4, 11, BY_NAME[type].row_size(length)), type)
        rows = g.tensor(inputs.matrix(source, 2, 4, 7, length))
        return g.set_rows(table, rows, g.tensor(_distinct(inputs, 11, 1, 2, 7).astype(numbers)))

    return Case("set_rows", f"{source} to {type}, rows of {length}, {numbers}", build, "heavy")


def _copies() -> Iterator[Case]:
    for type in ("f32", "f16"):
        yield _permuted(type, 1, 0, 2, 3)
        yield _permuted(type, 1, 2, 3, 0)
    for type in ("f32", "f16", "q8_0", "q4_k"):
        yield _permuted(type, 0, 2, 1, 3)
        yield _permuted(type, 0, 1, 2, 3)
    yield Case("cont", "f32 reshaped", _reshaped)
    yield Case("cpy", "f32 to f16 reshaped", _reshaped_and_cast)
    yield Case("dup", "i16 with gaps", _duplicated)


def _casts() -> Iterator[Case]:
    yield from (_rounding_edges(type) for type in ("f16", "bf16", "f8_e4m3", "i32"))
    yield from (_every_code(source, "f32") for source in ("f16", "bf16", "f8_e4m3"))
    yield _every_code("bf16", "f16")
    yield _every_code("f8_e4m3", "f16")
    yield Case("cast", "i32 to f32", _from_integers)
    yield from (_from_floats("f16", type, "heavy", 33) for type in ("f32", "bf16", "f8_e4m3"))
    for type in FROM_FLOAT:
        if (block := BY_NAME[type].block) > 1:
            # The CPU leaves the codes of an IQ4_NL block unset if all its elements are tiny.
            kinds = [kind for kind in KINDS if type != "iq4_nl" or kind not in ("zero", "subnormal")]
            yield from (_from_floats("f32", type, kind, 3 * block) for kind in kinds)
    yield from (_near_powers_of_two(type) for type in ("mxfp4", "nvfp4"))
    yield _from_floats("f32", "q8_0", "special", profile="avx512")
    yield _from_floats("f16", "q8_0", "heavy")
    yield _from_floats("bf16", "q4_0", "heavy")
    yield from (_dequantized(type) for type in ("q8_0", "q4_0"))


def cases() -> Iterator[Case]:
    yield from _copies()
    yield from _casts()
    for type in ("f32", "f16", "bf16", "f8_e4m3", "i32"):
        yield from (got_rows(type, length, "subnormal") for length in (5, 12))
    for type in WEIGHT_TYPES:
        yield from (got_rows(type, 3 * BY_NAME[type].block, kind) for kind in ("heavy", "subnormal", "zero", "special"))
    for type in ("f32", "f16", "bf16"):
        yield from (rows_set(type, length) for length in (1, 12))
    yield from (rows_set(type, 96) for type in ("q8_0", "q4_0"))
    yield rows_set("f16", 31, "int32", "f16")
