"""Cases of the ops that only a few architectures use: hyper-connections, sparse attention and linear algebra."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ggml_gpu.cases.case import Case
from ggml_gpu.cases.inputs import KINDS, Inputs
from ggml_gpu.cpu.profile import STOCK_PROFILES


def hyper_pre(gated: bool, **settings: Any) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        x = g.permute(g.tensor(inputs.floats(5, 9, 31)), 0, 2, 1, 3)
        if gated:
            return g.dsv4_hc_pre_gated(x, g.tensor(inputs.floats(9, 5, 31)), 0.3)
        return g.dsv4_hc_pre(x, g.transpose(g.tensor(inputs.floats(5, 9))))

    return Case("dsv4_hc_pre", "gated" if gated else "weighted", build, **settings)


def hyper_post(mixed: bool, **settings: Any) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        x, residual, post, comb = (g.tensor(inputs.floats(9, *shape)) for shape in ([31], [4, 31], [4], [4, 4]))
        return g.dsv4_hc_post(x, residual, post, comb if mixed else None)

    return Case("dsv4_hc_post", "mixed" if mixed else "unmixed", build, **settings)


def hyper_comb(iterations: int, eps: float, **settings: Any) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        scale, base = (g.tensor(inputs.floats(count, kind="random")) for count in (3, 24))
        return g.dsv4_hc_comb(g.tensor(inputs.floats(67, 24)), scale, base, eps, iterations)

    return Case("dsv4_hc_comb", f"{iterations} iterations, eps {eps}", build, **settings)


def picked_mask(type: str, *given: str) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        score = inputs.floats(2, 6, 40, kind="special")
        score[..., ::3] = -np.inf
        optional = {
            "score": score,
            "blocks": inputs.integers(310, 40, 3) - 4,
            "extra": inputs.integers(310, 2, 6, 5) - 4,
        }
        operands = [g.tensor(array) if name in given else None for name, array in optional.items()]
        picks = inputs.integers(50 if given else 310, 2, 6, 50) - 4
        return g.top_k_mask(g.tensor(inputs.matrix(type, 3, 301)), g.tensor(picks), *operands)

    return Case("top_k_mask", " ".join([type, *given]), build)


def indexer(type: str, size: int, keys: int, **settings: Any) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        q = g.permute(g.tensor(inputs.floats(2, 6, 11, size)), 0, 2, 1, 3)
        k = g.tensor(inputs.matrix(type, 2, keys, 1, size), type)
        mask = inputs.floats(11, keys, dtype="float16", kind="zero")
        return g.lightning_indexer(q, k, g.tensor(inputs.floats(2, 1, 11, 6)), g.tensor(mask))

    return Case("lightning_indexer", f"{keys} {type} keys of {size}", build, **settings)


def triangular(size: int, columns: int, **settings: Any) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        a = inputs.floats(2, 2, size, size) / 32
        a[..., range(size), range(size)] = 3 + inputs.floats(2, 2, size, kind="random")
        return g.solve_tri(g.tensor(a), g.tensor(inputs.floats(2, 2, size, columns)), True, True, False)

    return Case("solve_tri", f"{size} rows of {columns}", build, **settings)


def outer(type: str, m: int, n: int, **settings: Any) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        a = g.tensor(inputs.matrix(type, 2, 37, m), type)
        return g.out_prod(a, g.transpose(g.tensor(inputs.floats(4 if type == "f32" else 2, n, 37))))

    return Case("out_prod", f"{type} {m} by {n}", build, **settings)


def cases() -> Iterator[Case]:
    for profile in STOCK_PROFILES:
        for kind in KINDS if profile == "avx2" else ("heavy", "special"):
            settings: dict[str, Any] = {"kind": kind, "profile": profile}
            yield from (family(option, **settings) for family in (hyper_pre, hyper_post) for option in (False, True))
            yield from (hyper_comb(iterations, eps, **settings) for iterations, eps in ((1, 0.0), (20, 1e-6)))
            yield indexer("f32", 109, 13, **settings)
            yield from (triangular(43, columns, **settings) for columns in (1, 5))
            yield outer("f32", 127, 7, **settings)
        yield indexer("f16", 128, 130, profile=profile)
        yield outer("f16", 127, 40, profile=profile)
    yield from (indexer(type, 128, 13) for type in ("bf16", "q4_0"))
    yield outer("q8_0", 64, 3)
    yield triangular(400, 2)  # which a software adapter takes in several dispatches
    yield picked_mask("f32")
    yield from (picked_mask("f16", *given) for given in (["score"], ["blocks"], ["score", "blocks", "extra"]))
