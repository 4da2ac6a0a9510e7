"""Cases of mul_mat_id. Their ids give some experts many rows, some a few, and some none."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.cases.case import Case
from ggml_gpu.cases.inputs import KINDS, Inputs
from ggml_gpu.core.types import BY_NAME
from ggml_gpu.cpu.profile import AVX2, STOCK_PROFILES
from ggml_gpu.cpu.quants import WEIGHT_TYPES


def _ids(inputs: Inputs, experts: int, used: int, tokens: int, distinct: bool) -> NDArray[np.int32]:
    """With a spare column, as the models' top-k views have. Repack overruns its table if a token repeats an id."""
    if distinct:
        scores = inputs.integers(1 << 20, tokens, experts) * np.arange(1, experts + 1)
        ids = np.argsort(scores, kind="stable")[:, : used + 1].astype(np.int32)
    else:
        ids = np.minimum(inputs.integers(experts, tokens, used + 1), inputs.integers(experts, tokens, used + 1))
        # Where there is room, the last two experts get 8 and 7 rows: the CPU's path changes between them.
        if used * tokens > 20:
            rows = np.minimum(ids[:, :used].flatten(), experts - 3)
            rows[3:18] = np.resize([experts - 1, experts - 2], 15)
            ids[:, :used] = rows.reshape(tokens, used)
    ids[-1, used - 1] = -1 if used * tokens > 1 else experts - 1
    return ids


def mixture(
    type: str,
    tokens: int,
    *,
    experts: int = 6,
    used: int = 4,
    b_rows: int = 1,
    m: int = 24,
    k: int = 0,
    weight: bool = False,
    **settings: Any,
) -> Case:
    block = BY_NAME[type].block
    k = k or (77 if block == 1 else max(3 * block, 352 // block * block))

    def build(g: Any, inputs: Inputs) -> Any:
        a = g.tensor(inputs.matrix(type, experts, m, k), type, weight=weight)
        b = g.permute(g.tensor(inputs.floats(b_rows, tokens, k)), 0, 2, 1, 3)
        ids = g.view_2d(g.tensor(_ids(inputs, experts, used, tokens, weight)), used, tokens, 4 * (used + 1), 0)
        return g.mul_mat_id(a, b, ids)

    detail = f"{used} of {experts} {m}x{k}, {tokens} tokens of {b_rows} rows"
    return Case(f"mul_mat_id {type}{' weight' if weight else ''}", detail, build, **settings)


def _gapped(type: str, tokens: int) -> Case:
    row = BY_NAME[type].row_size(512)

    def build(g: Any, inputs: Inputs) -> Any:
        a = g.view_3d(g.tensor(inputs.matrix(type, 9, 7, 512), type), 256, 6, 8, 7 * row, row, 7 * row + row // 2)
        ids = g.transpose(g.tensor(inputs.integers(6, 2, tokens)))
        return g.mul_mat_id(a, g.tensor(inputs.floats(tokens, 2, 256)), ids)

    return Case(f"mul_mat_id {type}", f"gapped and permuted, {tokens} tokens", build)


def cases() -> Iterator[Case]:
    # Up to 16 tokens the rows stay unsorted, at 17 of many experts mul_mat_vec takes them sorted, and then come tiles.
    for kind in KINDS:
        for type, weight in (("f16", False), ("q4_k", False), ("q4_k", True), ("q8_0", False)):
            yield mixture(type, 7, b_rows=4, weight=weight, kind=kind)
            yield mixture(type, 45, weight=weight, kind=kind)
    for type in ("f16", "q4_k"):
        yield from (mixture(type, 1, used=used) for used in (1, 4))
        yield mixture(type, 1, used=12, experts=1)
        yield from (mixture(type, tokens, b_rows=2) for tokens in (3, 100))
        yield mixture(type, 17, experts=30, b_rows=4)
        yield from (_gapped(type, tokens) for tokens in (2, 40))
        yield mixture(type, 45, profile="invariant")
    yield mixture("q4_k", 30, experts=600, m=2, k=256)
    yield mixture("q4_k", 7, b_rows=4, weight=True, m=20)  # not whole groups of 8 rows
    yield mixture("q4_k", 7, weight=True, repack=False)
    for profile in STOCK_PROFILES:
        yield from (mixture(type, tokens, profile=profile) for type in AVX2.dot for tokens in (2, 40))
        yield from (mixture(type, 3, weight=True, profile=profile) for type in ("q2_k", "mxfp4"))
    # Each type's arithmetic has its cases with mul_mat. This sample checks that the choice of path follows its traits.
    yield from (mixture(type, 8) for type in ("q4_1", "q6_k", "iq3_s", "iq4_nl", "tq2_0"))
    yield from (mixture(type, 30, weight=bool(WEIGHT_TYPES[type].repack_step)) for type in ("q4_0", "mxfp4", "q6_k"))
