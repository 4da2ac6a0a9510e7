"""The rope ops of the Python API."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ggml_gpu.core.enums import ROPE_MODES
from ggml_gpu.core.errors import expect
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.types import I32
from ggml_gpu.core.view import View
from ggml_gpu.ops.base import apply, expect_tensors, op_params
from ggml_gpu.ops.rope import plan as plan
from ggml_gpu.ops.rope.settings import FORMAT, Settings, mistake_in

__all__ = ["rope", "rope_ext", "rope_ext_back", "rope_multi", "rope_multi_back"]


def rope(a: Tensor, b: Tensor, n_dims: int, mode: str) -> Tensor:
    """`rope_ext` with a base of 10,000 and no scaling."""
    return rope_ext(a, b, None, n_dims, mode, 0, 10000.0, 1.0, 0.0, 1.0, 0.0, 0.0)


def rope_ext(
    a: Tensor,
    b: Tensor,
    c: Tensor | None,
    n_dims: int,
    mode: str,
    n_ctx_orig: int,
    freq_base: float,
    freq_scale: float,
    ext_factor: float,
    attn_factor: float,
    beta_fast: float,
    beta_slow: float,
    *,
    n_offs: int = 0,
    truncate: bool = True,
) -> Tensor:
    """Turns `n_dims` elements of each row of `a` in pairs, by angles that grow with the I32 positions `b`.

    Tokens are axis 2. `mode` is "normal", which pairs neighbours, or "neox", which pairs the two halves. `c` has a
    divisor for each pair's frequency, and an `ext_factor` other than 0 blends as YaRN does. `n_offs` and `truncate`
    stand for ggml_rope_set_offset and ggml_rope_set_truncate.
    """
    expect(mode in ("normal", "neox"), f"rope: the mode is 'normal' or 'neox', not {mode!r}; see rope_multi")
    floats = (freq_base, freq_scale, ext_factor, attn_factor, beta_fast, beta_slow)
    return _turned(
        a, b, c, Settings(0, n_dims, ROPE_MODES[mode], not truncate, n_ctx_orig, *floats, 0, 0, 0, 0, n_offs)
    )


def rope_multi(
    a: Tensor,
    b: Tensor,
    c: Tensor | None,
    n_dims: int,
    sections: Sequence[int],
    mode: str,
    n_ctx_orig: int,
    freq_base: float,
    freq_scale: float,
    ext_factor: float,
    attn_factor: float,
    beta_fast: float,
    beta_slow: float,
    *,
    n_offs: int = 0,
    truncate: bool = True,
) -> Tensor:
    """As `rope_ext`, where `b` has four sets of positions and four `sections` say how many pairs take each.

    `mode` is "mrope", "imrope", which interleaves the sections, or "vision", for which `n_dims` is half a row.
    """
    multiple = ("mrope", "imrope", "vision")
    expect(mode in multiple, f"rope_multi: the mode is one of {multiple}, not {mode!r}")
    expect(len(sections) == 4, f"rope_multi: there must be four sections, not {len(sections)}")
    floats = (freq_base, freq_scale, ext_factor, attn_factor, beta_fast, beta_slow)
    s0, s1, s2, s3 = sections
    return _turned(
        a, b, c, Settings(0, n_dims, ROPE_MODES[mode], not truncate, n_ctx_orig, *floats, s0, s1, s2, s3, n_offs)
    )


def rope_ext_back(*arguments: Any, **options: Any) -> Tensor:
    """Takes the arguments of `rope_ext`, and turns the other way."""
    return _reversed(rope_ext(*arguments, **options))


def rope_multi_back(*arguments: Any, **options: Any) -> Tensor:
    """Takes the arguments of `rope_multi`, and turns the other way."""
    return _reversed(rope_multi(*arguments, **options))


def _reversed(fresh: Tensor) -> Tensor:
    assert fresh.work.node
    fresh.work.node = replace(fresh.work.node, op="rope_back")
    return fresh


def _turned(a: Tensor, b: Tensor, c: Tensor | None, settings: Settings) -> Tensor:
    expect_tensors("rope", a, b, *([] if c is None else [c]))
    params = op_params("rope", FORMAT, *settings)
    count = a.ne[2] * (len(settings.sections) or 1)
    expect(b.view.type == I32 and b.ne == (count, 1, 1, 1), f"rope: {a.view} needs {count} i32 positions, not {b.view}")
    mistake = mistake_in(a.view, None if c is None else c.view, settings)
    expect(not mistake, f"rope: {mistake}")
    return apply("rope", View.packed(a.view.type, a.ne), a.ndim, a, b, c, params=params)
