"""Cases of the products of weights that AMX's buffer type holds, and of those that it leaves to the other paths."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ggml_gpu.cases.case import Case
from ggml_gpu.cases.families.experts import mixture
from ggml_gpu.cases.families.products import product
from ggml_gpu.cases.inputs import KINDS, Inputs
from ggml_gpu.core.types import BY_NAME
from ggml_gpu.cpu.quants import WEIGHT_TYPES

PROFILE = "avx512+amx"
TYPES = ["f16", *(type for type, weights in WEIGHT_TYPES.items() if weights.amx)]


def _some_rows(g: Any, inputs: Inputs) -> Any:
    weight = g.tensor(inputs.matrix("f16", 96, 48), weight=True)
    return g.mul_mat(g.view_2d(weight, 48, 32, 96, 96 * 5), g.tensor(inputs.floats(1, 48)))


def _cases() -> Iterator[Case]:
    for type in TYPES:
        # More than one stage of the streaming kernels, and a part of a superblock.
        k = {1: 208, 32: 67 * 32, 256: 9 * 256}[BY_NAME[type].block]
        # One column takes VNNI. Others take tiles, 32 columns at a time.
        yield from (product(type, 96, k, n, weight=True, kind=kind) for kind in KINDS for n in (1, 51))
        yield product(type, 32, k, 3, weight=True, kind="heavy")
        yield product(type, 48, 256, 9, weight=True)  # not whole tiles of rows
        off = product(type, 32, 256, 5, weight=True, repack=False)
        yield replace(off, detail=f"{off.detail}, repack off")
    yield product("f16", 32, 200, 1, weight=True)  # not whole vectors
    yield product("q8_0", 32, 32, 31, weight=True)
    yield product("q8_0", 32, 2051 * 32, 2, weight=True, kind="heavy")  # more than one dispatch
    yield product("q5_0", 32, 256, 9, weight=True)
    yield Case("mul_mat f16 weight", "32 of 96 rows", _some_rows)
    yield from (mixture(type, 7, m=32, k=256, weight=True) for type in ("f16", "q8_0", "q4_k"))


def cases() -> Iterator[Case]:
    return (replace(case, profile=PROFILE) for case in _cases())
