"""Cases of mul_mat. Their shapes reach each CPU path, and each GPU kernel that keeps it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ggml_gpu.cases.case import Case
from ggml_gpu.cases.inputs import KINDS, Inputs
from ggml_gpu.core.types import BY_NAME
from ggml_gpu.cpu.profile import STOCK_PROFILES
from ggml_gpu.cpu.quants import WEIGHT_TYPES

FLOATS = ("f32", "f16")
COMMON_TYPES = ("q8_0", "q4_0", "q5_0", "q4_k", "q6_k")  # types.py has the others


def product(
    type: str,
    m: int,
    k: int,
    n: int,
    *,
    a_batches: tuple[int, ...] = (),
    b_batches: tuple[int, ...] = (),
    b_type: str = "f32",
    weight: bool = False,
    **settings: Any,
) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        a = g.tensor(inputs.matrix(type, *a_batches, m, k), type, weight=weight)
        return g.mul_mat(a, g.tensor(inputs.matrix(b_type, *(b_batches or a_batches), n, k), b_type))

    batches = f" batches {list(a_batches)} {list(b_batches)}" if a_batches or b_batches else ""
    detail = f"{m}x{k} by {n} {b_type}{batches}"
    return Case(f"mul_mat {type}{' weight' if weight else ''}", detail, build, **settings)


def transposed(type: str, m: int, k: int, n: int, threads: int = 4, kind: str = "random", quick: bool = False) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        stored = inputs.matrix(type, m, k).T  # so that the rows of the product take each kind's sizes in turn
        return g.mul_mat(g.transpose(g.tensor(stored)), g.tensor(inputs.floats(n, k)))

    detail = f"{m}x{k} by {n}, {threads} threads"
    return Case(f"mul_mat {type} transposed", detail, build, kind, "2023", threads, quick=quick)


def _value_cache(type: str, threads: int) -> Case:
    """Attention as models of 2023 did it: the first 77 rows of a cache, stored [key][head][element]."""

    def build(g: Any, inputs: Inputs) -> Any:
        size = BY_NAME[type].size
        used = g.view_3d(g.tensor(inputs.matrix(type, 90, 3, 64)), 64, 3, 77, 64 * size, 192 * size, 192 * size)
        weights = g.permute(g.tensor(inputs.floats(3, 77, 5)), 1, 0, 2, 3)
        return g.mul_mat(g.permute(used, 1, 2, 0, 3), weights)

    return Case(f"mul_mat {type} transposed", f"value cache, {threads} threads", build, "heavy", "2023", threads)


def key_cache(type: str, n: int, profile: str) -> Case:
    """The first rows of a larger cache, permuted, times permuted queries."""
    layout = BY_NAME[type]
    k = max(layout.block, 96)
    row = layout.row_size(k)
    heads = 2 if profile == "2023" else 4

    def build(g: Any, inputs: Inputs) -> Any:
        used = g.view_3d(g.tensor(inputs.matrix(type, 30, 2, k), type), k, 2, 20, row, 2 * row, 2 * row)
        return g.mul_mat(g.permute(used, 0, 2, 1, 3), g.permute(g.tensor(inputs.floats(n, heads, k)), 0, 2, 1, 3))

    return Case(f"mul_mat {type}", f"key cache by {n}", build, profile=profile)


def _march_2023() -> Iterator[Case]:
    for type in FLOATS:
        ragged = 32 if type == "f16" else 45  # ggml aborts on f16 rows past a multiple of 32
        for kind in KINDS:
            quick = kind == "subnormal"
            yield transposed(type, ragged, 333, 7, kind=kind, quick=quick)
            yield transposed(type, 224 + ragged, 150, 260, kind=kind, quick=quick and type == "f32")
            yield product(type, 13, 77, 7, kind=kind, profile="2023")
        for threads in (1, 2, 3, 7):
            yield transposed(type, 32 + ragged, 1500, 3, threads, "heavy")
        # An idle thread turns an underflowed -0 into +0.
        yield transposed(type, ragged, 1, 7, 1, "subnormal")
        yield transposed(type, ragged, 1, 7, 2, "subnormal")
        yield transposed(type, 256, 5, 256, 8, "subnormal")
        yield transposed(type, 32, 70_001, 1, 1)
        yield _value_cache(type, 3)
        yield key_cache(type, 3, "2023")
        yield product(type, 260, 109, 256, kind="heavy", profile="2023")
        yield product(type, 5, 64, 2, a_batches=(2, 3), profile="2023")
        yield product(type, 3, 5, 1, profile="2023")
    yield transposed("f32", 45, 700, 2, 256)
    yield transposed("f32", 1, 77, 3)  # one row has equal strides, and takes the dot branch


def _floats(profile: str) -> Iterator[Case]:
    for type in FLOATS:
        for kind in KINDS:
            quick = (kind, type, profile) == ("subnormal", "f16", "avx2")
            yield product(type, 13, 189, 7, kind=kind, profile=profile, quick=quick)
            yield product(type, 12, 189, 7, kind=kind, profile=profile)
            yield product(type, 260, 75, 256, kind=kind, profile=profile)
        for k in (1, 3, 4, 7, 8, 12, 31, 32, 33, 63, 64, 100, 127, 576):
            yield product(type, 24, k, 1, kind="heavy", profile=profile)
        yield product(type, 259, 125, 256, kind="heavy", profile=profile)
        yield product(type, 8, 70, 5, a_batches=(1, 2), b_batches=(2, 6), profile=profile)
        yield product(type, 132, 64, 130, a_batches=(2,), b_batches=(4,), profile=profile)
        yield product(type, 8, 70, 5, b_type="f16", profile=profile)
        yield product(type, 7, 70, 1, b_type="f16", profile=profile)
        yield product(type, 4, 600_003, 2, profile=profile)
        yield key_cache(type, 3, profile)
    yield product("f32", 1, 2_200_037, 1, profile=profile)


def _blocks(profile: str) -> Iterator[Case]:
    # Every profile has the same quantized arithmetic, so only the first takes every kind of input.
    kinds = KINDS if profile == "avx2" else ("heavy", "special")
    for type in COMMON_TYPES:
        weights = WEIGHT_TYPES[type]
        k = 5 * 256 if BY_NAME[type].block == 256 else 43 * 32
        for weight in (False, True) if weights.repack_step else (False,):
            for kind in kinds:
                quick = kind == "subnormal" and (type, weight) in (("q8_0", False), ("q4_k", True))
                yield product(type, 40, k, 7, weight=weight, kind=kind, profile=profile, quick=quick)
                yield product(type, 72, k, 70, weight=weight, kind=kind, profile=profile, quick=quick)
            yield product(type, 24, 2048, 1, weight=weight, profile=profile)
            yield product(type, 16, 512, 8, weight=weight, profile=profile)
            yield product(type, 16, 256, 13, b_batches=(3,), weight=weight, profile=profile)
        yield product(type, 5, 256, 3, a_batches=(1, 2), b_batches=(2, 6), profile=profile)
        yield product(type, 9, 512, 17, a_batches=(2,), b_batches=(4,), profile=profile)
        yield key_cache(type, 9, profile)
        if weights.repack_step:
            yield product(type, 20, 512, 9, weight=True, profile=profile)  # not whole groups of 8 rows
            unpacked = product(type, 16, 512, 9, weight=True, profile=profile, repack=False)
            yield replace(unpacked, detail=f"{unpacked.detail}, repack off")
    yield product("q8_0", 3, 70_016 * 32, 1, profile=profile)
    yield product("q4_k", 8, 300 * 256, 5, weight=True, profile=profile)


def cases() -> Iterator[Case]:
    yield from _march_2023()
    for profile in STOCK_PROFILES:
        yield from _floats(profile)
        yield from _blocks(profile)
    for type in (*FLOATS, "q4_0", "q4_k"):
        yield product(type, 72, 512, 70, weight=True, kind="heavy", profile="invariant")
