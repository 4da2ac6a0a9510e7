"""Cases of rope."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ggml_gpu.cases.case import Case
from ggml_gpu.cases.inputs import KINDS, Inputs
from ggml_gpu.cpu.profile import STOCK_PROFILES

# n_ctx_orig, freq_base, freq_scale, ext_factor, attn_factor, beta_fast and beta_slow.
_SCALINGS = {
    "plain": (0, 500000.0, 1.0, 0.0, 1.0, 32.0, 1.0),
    "linear": (512, 10000.0, 1.4245, 0.0, 1.4245, 32.0, 1.0),
    "yarn": (4096, 1000000.0, 1 / 32, 1.0, 0.9, 32.0, 1.0),
    "partial yarn": (512, 10000.0, 1.4245, 0.7465, 1.4245, 16.0, 2.0),
    "yarn without a range": (0, 10000.0, 0.25, 0.7465, 1.0, 0.0, 0.0),
    "yarn of no width": (0, 10000.0, 0.25, 0.7465, 1.0, 1.0, 1.0),
}


def turned(
    mode: str,
    length: int,
    n_dims: int,
    scaling: str = "plain",
    *,
    type: str = "f32",
    sections: tuple[int, ...] = (),
    factors: bool = False,
    back: bool = False,
    kind: str = "random",
    profile: str = "avx2",
    **options: Any,
) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        stored = g.tensor(inputs.floats(2, 3, 5, length))
        a = g.permute(stored if type == "f32" else g.cast(stored, type), 0, 2, 1, 3)
        # A context shift turns by negative positions.
        positions = g.tensor(inputs.integers(1 << 18, 20 if sections else 5) - 40_000 >> np.int32(length % 5))
        divisors = g.tensor(inputs.floats(length // 2, kind="random") * 4 + 9) if factors else None
        if sections:
            multi = g.rope_multi_back if back else g.rope_multi
            return multi(a, positions, divisors, n_dims, sections, mode, *_SCALINGS[scaling], **options)
        single = g.rope_ext_back if back else g.rope_ext
        return single(a, positions, divisors, n_dims, mode, *_SCALINGS[scaling], **options)

    extras = [f"{name} {value}" for name, value in {"sections": sections, "factors": factors}.items() if value]
    extras += [f"{name} {value}" for name, value in options.items()]
    op = "rope_back" if back else "rope"
    return Case(f"{op} {mode}", ", ".join([f"{type} {n_dims} of {length}", scaling, *extras]), build, kind, profile)


def _defaults(g: Any, inputs: Inputs) -> Any:
    return g.rope(g.tensor(inputs.floats(9, 2, 64)), g.tensor(np.arange(9, dtype=np.int32)), 64, "neox")


def cases() -> Iterator[Case]:
    yield Case("rope neox", "with the defaults", _defaults)
    for mode in ("normal", "neox"):
        yield from (turned(mode, 128, 128, kind=kind) for kind in KINDS)
        for profile in STOCK_PROFILES:
            yield from (turned(mode, 32, n_dims, profile=profile) for n_dims in range(2, 34, 2))
            yield from (turned(mode, 80, 62, type=type, profile=profile) for type in ("f16", "bf16"))
            yield turned(mode, 128, 128, "partial yarn", factors=True, profile=profile)
        for profile in ("avx2", "avx512-nobf16", "avx512-intel"):
            yield turned(mode, 80, 62, "partial yarn", back=True, profile=profile)
        yield from (turned(mode, 64, 64, type="f16", back=True, kind=kind) for kind in KINDS)
        yield turned(mode, 80, 22, "linear", n_offs=32)
    for scaling in _SCALINGS:
        yield from (turned("neox", 128, 96, scaling, factors=True, truncate=truncate) for truncate in (True, False))
    for mode in ("mrope", "imrope"):
        yield from (turned(mode, 128, 128, sections=sections) for sections in ((16, 24, 24, 0), (5, 0, 7, 3)))
        yield turned(mode, 128, 128, sections=(16, 24, 24, 0), back=True)
        yield turned(mode, 128, 24, sections=(8, 8, 8, 0), n_offs=32)
        yield turned(mode, 64, 64, "partial yarn", sections=(11, 11, 10, 0), factors=True)
    for sections in ((20, 20, 0, 0), (3, 4, 5, 6), (0, 5, 0, 6), (7, 0, 5, 2)):
        yield turned("vision", 80, 40, sections=sections)
