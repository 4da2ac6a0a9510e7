"""The case that tells each trait's values apart, and cases of the loops that compilers treat differently."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ggml_gpu.cases.case import Case
from ggml_gpu.cases.families.architectures import hyper_post, hyper_pre, indexer, triangular
from ggml_gpu.cases.families.attention import Attention
from ggml_gpu.cases.families.convolutions import SAME, convolved
from ggml_gpu.cases.families.products import product
from ggml_gpu.cases.families.recurrences import conv, delta_net
from ggml_gpu.cases.families.ropes import turned
from ggml_gpu.cases.families.rows import on_rows
from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.core.types import BY_NAME
from ggml_gpu.cpu.profile import AVX2, AVX512
from ggml_gpu.cpu.traits import TRAITS

_UNPADDED = (1, 1, 0, 0, 1, 1)


def _depthwise(type: str, width: int, arguments: tuple[int, ...] = SAME, kind: str = "random") -> Case:
    return convolved("conv_2d_dw_direct", type, (9, 1, 2, width), (9, 4, 2 * width + 9), *arguments, kind=kind)


def _twice_depthwise(g: Any, inputs: Inputs) -> Any:
    """No one width tells all the values."""
    x = g.tensor(inputs.floats(9, 4, 40))
    for width in (12, 13):
        x = g.conv_2d_dw_direct(g.tensor(inputs.floats(9, 1, 2, width)), x, *_UNPADDED)
    return x


def _vanishing_taps(type: str) -> Case:
    """Sums that underflow to -0, and then meet only zeros and the taps that a vector masks at the image's edge."""

    def build(g: Any, inputs: Inputs) -> Any:
        kernel = np.full((2, 1, 2, 23), -(2.0**-14), BY_NAME[type].dtype)
        kernel[0, 0, 1] = -0.0
        image = g.tensor(np.full((2, 3, 30), 2.0**-140, np.float32))
        return g.conv_2d_dw_direct(g.tensor(kernel), image, 1, 1, 22, 0, 1, 1)

    return Case("conv_2d_dw_direct", f"{type} whose sums underflow", build)


# In the order of measuring: a case reaches only its own trait and those before it.
TELLING = {
    "isa": product("f32", 41, 256, 1),
    "bf16": product("bf16", 41, 256, 1),
    "tinyblas": product("f32", 40, 256, 2),
    "tiled": product("q6_k", 41, 1024, 8),
    "amx": product("q8_0", 64, 256, 1, weight=True),
    "repack": product("q4_0", 40, 256, 1, weight=True),
    "f32tail": product("f32", 201, 15, 3),
    "f8tail": product("f8_e4m3", 41, 31, 3),
    # Long rows hide the odd block's rounding. Single columns keep tinyBLAS out.
    "oddblock": product("iq4_nl", 200, 3 * 32, 1, b_batches=(35,)),
    "chains": hyper_pre(gated=False),
    "indexer": indexer("f32", 64, 13),
    "solve": triangular(43, 5),
    "rope": turned("normal", 32, 30),
    "dwrow": Case("conv_2d_dw_direct", "of 12 taps and then of 13", _twice_depthwise),
    "dwhalf": _depthwise("f16", 24, _UNPADDED),
    "dwzero": _vanishing_taps("f32"),
    "libm": on_rows("tanh", "", lambda g, a: g.tanh(a), (1024,)),
}

# On both sides of every size of vector, and of two of them together.
_LENGTHS = (2, 3, 4, 5, 7, 8, 9, 12, 13, 15, 16, 17, 20, 24, 31, 33, 47, 63)
# Some values are found only on AVX-512, and some only from gcc 14.
_BASES = dict.fromkeys(("bf16", "amx", "f32tail", "f8tail", "rope", "dwzero"), AVX512)
_BASES |= dict.fromkeys(("dwrow", "dwhalf"), AVX512.having(dwzero=False))
_ODD_TAILS = ("iq4_nl", "mxfp4")


def _reaching() -> dict[str, list[Case]]:
    """More cases for each trait that only a few others reach."""
    hard = ("heavy", "subnormal", "special")
    strided = on_rows("norm", "transposed", lambda g, a: g.norm(g.transpose(a), 1e-6), (2, 40, 33))
    chains = [*(family(option) for family in (hyper_pre, hyper_post) for option in (False, True)), strided]
    capped = [Attention(queries=queries, keys=keys, softcap=10.0) for queries, keys in ((5, 150), (1, 600), (75, 150))]
    return {
        "f32tail": [*(product("f32", 41, n, 3) for n in _LENGTHS), *(conv(n, 3) for n in _LENGTHS), delta_net(13, 3)],
        "f8tail": [*(product("f8_e4m3", 41, n, 3) for n in _LENGTHS), product("f8_e4m3", 131, 95, 70, kind="heavy")],
        "oddblock": [
            *(product(type, 24, 67 * 32, n, kind="heavy") for type in _ODD_TAILS for n in (1, 35)),
            # MXFP4's scale is a power of two, so its products are mostly exact until they overflow.
            *(product("mxfp4", 200, 3 * 32, n, kind="overflow") for n in (3, 35)),
        ],
        "chains": [replace(case, kind=kind) for case in chains for kind in hard],
        "indexer": [indexer("f32", 109, 13, kind=kind) for kind in hard],
        "solve": [triangular(43, columns, kind=kind) for columns in (2, 5) for kind in hard],
        "rope": [turned("normal", 2 * n, 2 * n) for n in _LENGTHS],
        "dwrow": [
            *(_depthwise("f32", n) for n in _LENGTHS),
            *(_depthwise("f32", 13, kind=kind) for kind in (*hard, "zero")),
            *(_depthwise("f32", 13, steps) for steps in ((2, 1, 5, 1, 1, 2), (1, 1, 1, 1, 2, 1))),
        ],
        "dwhalf": [
            *(_depthwise("f16", n) for n in _LENGTHS),
            *(_depthwise("f16", 24, kind=kind) for kind in hard),
            _vanishing_taps("f16"),
        ],
        "libm": [
            *(shape.case() for shape in capped),
            convolved("conv_2d_direct", "f16", (4, 3, 3, 3), (2, 3, 9, 11), *SAME, then="tanh", kind="heavy"),
        ],
        "tinyblas": [product(type, 40, 64, 9) for type in ("f16", "bf16", "iq4_nl")],
    }


def cases() -> Iterator[Case]:
    reaching = _reaching()
    for name, telling in TELLING.items():
        base = _BASES.get(name, AVX2)
        for value in TRAITS[name].values:
            profile = base.having(**{name: value}).name
            yield from (replace(case, profile=profile) for case in (telling, *reaching.get(name, ())))
