"""Cases of the sums that a build tuned for AMD does not fuse. In all else it equals the stock build."""

from collections.abc import Iterator
from typing import Any

from ggml_gpu.cases.case import Case
from ggml_gpu.cases.families.architectures import hyper_post, hyper_pre, indexer, triangular
from ggml_gpu.cases.families.products import product
from ggml_gpu.cases.families.rows import on_rows
from ggml_gpu.cpu.profile import AVX2_AMD
from ggml_gpu.cpu.quants import WEIGHT_TYPES

_ODD_TAILS = [type for type, weights in WEIGHT_TYPES.items() if weights.dot.odd_tail]


def cases() -> Iterator[Case]:
    for kind in ("heavy", "subnormal"):
        settings: dict[str, Any] = {"kind": kind, "profile": AVX2_AMD.name}
        yield from (family(option, **settings) for family in (hyper_pre, hyper_post) for option in (False, True))
        yield indexer("f32", 109, 13, **settings)
        yield from (triangular(43, columns, **settings) for columns in (1, 5))
        yield on_rows("norm", "transposed", lambda g, a: g.norm(g.transpose(a), 1e-6), (2, 40, 33), **settings)
        yield from (product("f8_e4m3", m, k, n, **settings) for m, k, n in ((13, 189, 7), (131, 75, 70)))
        yield from (product(type, 24, 67 * 32, n, **settings) for type in _ODD_TAILS for n in (1, 35))
    # Long rows hide the odd block's rounding. Single columns keep tinyBLAS out.
    yield product("iq4_nl", 200, 3 * 32, 1, b_batches=(35,), profile=AVX2_AMD.name)
    # MXFP4's scale is a power of two, so its products are mostly exact until they overflow.
    yield from (product("mxfp4", 200, 3 * 32, n, kind="overflow", profile=AVX2_AMD.name) for n in (3, 35))
