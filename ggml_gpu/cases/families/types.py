"""Cases of mul_mat for the weight types that products.py leaves out, and for the Hadamard hint."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ggml_gpu.cases.case import Case
from ggml_gpu.cases.families.products import COMMON_TYPES, key_cache, product
from ggml_gpu.cases.inputs import KINDS, Inputs
from ggml_gpu.core.types import BY_NAME
from ggml_gpu.cpu.profile import AVX512_NO_BF16, STOCK_PROFILES
from ggml_gpu.cpu.quants import WEIGHT_TYPES

# The CPU tiles from 8 columns and the GPU from 12. Most tiled types stop between, which takes a third of the kernels.
_COLUMNS = {"q2_k": (3, 9, 35), "q5_k": (3, 35), "iq1_m": (3, 35), "iq2_xxs": (3, 35)}


def _blocks(type: str) -> Iterator[Case]:
    """One length of row serves all, since compiling a kernel costs far more than running it."""
    weights, block = WEIGHT_TYPES[type], BY_NAME[type].block
    # More than one stage of the streaming kernels, and an odd number of blocks.
    k = {32: 67, 64: 35, 128: 19, 256: 9}[block] * block
    for profile in STOCK_PROFILES:
        # The profiles differ only in what they repack, so the first takes every kind of input.
        for kind in KINDS if profile == "avx2" else ("heavy", "special"):
            for n in _COLUMNS.get(type, (3, 9) if weights.tiled else (3, 35)):
                yield product(type, 24, k, n, kind=kind, profile=profile)
            if weights.repack_step:
                yield product(type, 24, k, 35, weight=True, kind=kind, profile=profile)
        if weights.tinyblas:
            yield product(type, 24, k, 1, b_batches=(7,), kind="special", profile=profile)
    if weights.dot.odd_tail:
        yield product(type, 24, k + block, 35, kind="heavy", profile="invariant")
        yield product(type, 24, block, 3, profile="invariant")
    yield product(type, 24, k, 35, weight=True, kind="heavy", profile="invariant")
    if weights.unit != 1:
        yield _subnormal_sums(type, k)


def _subnormal_sums(type: str, k: int) -> Case:
    """Only here does multiplying by a power of two round, and so show where the CPU does it."""

    def build(g: Any, inputs: Inputs) -> Any:
        x = np.ldexp(inputs.floats(7, k, kind="random"), np.arange(-121, -107, 2)[:, None])
        return g.mul_mat(g.tensor(inputs.matrix(type, 40, k), type), g.tensor(x))

    return Case(f"mul_mat {type}", "subnormal sums", build, "subnormal")


def _floats(type: str, profile: str, *tiles: tuple[int, int, int]) -> Iterator[Case]:
    for kind in KINDS:
        for m, k, n in ((13, 189, 7), (13, 192, 7), (12, 189, 7), *tiles):
            yield product(type, m, k, n, kind=kind, profile=profile)
    yield product(type, 70, 3, 9, kind="subnormal", profile=profile)
    yield key_cache(type, 3, profile)


def _near_smallest_normal(profile: str) -> Case:
    """Each output is 2^-126 less a far smaller product, which dpbf16ps flushes unless it rounds back up."""

    def build(g: Any, inputs: Inputs) -> Any:
        a = np.zeros((32, 64), np.float32)
        a[:, 1] = 2.0**-63
        a[:, 0] = np.ldexp(-1 - np.arange(32) % 4 / 4, -84 - np.arange(32) // 4)
        b = np.zeros((1, 64), np.float32)
        b[0, :2] = 2.0**-63
        return g.mul_mat(g.cast(g.tensor(a), "bf16"), g.tensor(b))

    return Case("mul_mat bf16", "near the smallest normal", build, profile=profile)


def _negative_zero(m: int, n: int, profile: str) -> Case:
    """Every lane underflows to -0, which vec_dot then adds to +0 and tinyBLAS keeps."""

    def build(g: Any, inputs: Inputs) -> Any:
        a = g.cast(g.tensor(np.full((m, 64), -(2.0**-100), np.float32)), "bf16")
        return g.mul_mat(a, g.tensor(np.full((n, 64), 2.0**-100, np.float32)))

    return Case("mul_mat bf16", f"{m}x64 by {n} of -0", build, profile=profile)


def hadamard(length: int, *rows: int, dtype: str = "float32", kind: str = "heavy", profile: str = "avx2") -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        # Where the hint is followed, the matrix is never read.
        matrix = inputs.floats(length, length) if length <= 256 else np.zeros((length, length), np.float16)
        x = g.permute(g.tensor(inputs.floats(*rows, length, dtype=dtype)), 0, 2, 1, 3)
        return g.mul_mat_set_hint(g.mul_mat(g.tensor(matrix), x), "src0_is_hadamard")

    return Case("mul_mat hadamard", f"{length} by {list(rows)} {dtype}", build, kind, profile)


def cases() -> Iterator[Case]:
    for type in WEIGHT_TYPES:
        if type not in COMMON_TYPES:
            yield from _blocks(type)
    yield product("mxfp4", 3, 2051 * 32, 1, kind="heavy")  # more than one dispatch
    yield from _floats("f8_e4m3", "avx2", (131, 75, 70))
    yield from _floats("f8_e4m3", "avx512")
    yield from _floats("bf16", "avx2", (132, 75, 70))
    yield from _floats("bf16", "avx512", (131, 64, 70), (132, 75, 70))
    yield from _floats("bf16", AVX512_NO_BF16.name)
    for profile in (*STOCK_PROFILES, AVX512_NO_BF16.name):
        yield _near_smallest_normal(profile)
        yield from (_negative_zero(m, 7, profile) for m in (12, 13))
    yield _negative_zero(131, 70, "avx512")
    for type, b_type in (("bf16", "bf16"), ("f32", "bf16"), ("f8_e4m3", "f16")):
        yield from (product(type, m, 189, 7, b_type=b_type, kind="heavy") for m in (12, 13))
    for profile in (*STOCK_PROFILES, "invariant"):
        yield from (hadamard(128, 3, 7, kind=kind, profile=profile) for kind in KINDS)
    yield from (hadamard(length, 2, 3, 5) for length in (1, 2, 64, 1024, 4096))
    yield hadamard(512, 3, 1, dtype="float16")
