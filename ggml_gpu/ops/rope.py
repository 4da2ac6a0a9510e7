"""Rotary position embedding, in two dispatches: a table of (cos, sin) for each token and pair, and the turning."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ggml_gpu.core.graph import Dispatch, Node, Target, ceil_div
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.types import F32, I32
from ggml_gpu.core.view import View
from ggml_gpu.ops import rows
from ggml_gpu.ops.base import ROPE_MODES, Op, Plan, apply, expect, expect_tensors, op_params, require
from ggml_gpu.ops.copy import FLOATS
from ggml_gpu.ops.split import ROWS, placed

__all__ = ["rope", "rope_ext", "rope_ext_back", "rope_multi", "rope_multi_back"]

_FORMAT = "5i6f5i"
_THREADS = 256


class Settings(NamedTuple):
    """ggml's op_params."""

    n_past: int
    n_dims: int
    mode: int
    untruncated: int
    n_ctx_orig: int
    freq_base: float
    freq_scale: float
    ext_factor: float
    attn_factor: float
    beta_fast: float
    beta_slow: float
    section0: int
    section1: int
    section2: int
    section3: int
    n_offs: int

    @staticmethod
    def of(node: Node) -> "Settings":
        return Settings(*node.unpack(_FORMAT))

    @property
    def sections(self) -> tuple[int, ...]:
        """Empty unless a token has four positions."""
        return (self.section0, self.section1, self.section2, self.section3) if self.mode & ROPE_MODES["mrope"] else ()

    @property
    def pairs(self) -> int:
        return self.n_dims if self.mode == ROPE_MODES["vision"] else self.n_dims // 2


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
    """As `rope_ext`, where `b` has four runs of positions and four `sections` say how many pairs take each.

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
    params = op_params("rope", _FORMAT, *settings)
    count = a.ne[2] * (len(settings.sections) or 1)
    expect(b.view.type == I32 and b.ne == (count, 1, 1, 1), f"rope: {a.view} needs {count} i32 positions, not {b.view}")
    mistake = _mistake(a.view, c.view if c else None, settings)
    expect(not mistake, f"rope: {mistake}")
    return apply("rope", View.packed(a.view.type, a.ne), a.ndim, a, b, c, params=params)


def _mistake(a: View, factors: View | None, settings: Settings) -> str | None:
    """What would make the CPU abort, or read past the end of an operand."""
    n_dims, n_offs, sections = settings.n_dims, settings.n_offs, settings.sections
    if settings.mode not in ROPE_MODES.values():
        return f"there is no mode {settings.mode}"
    if (n_dims | n_offs | a.ne[0]) % 2 or n_dims <= 0 or not 0 <= n_offs <= a.ne[0] - n_dims:
        return f"{n_dims} elements from {n_offs} on are not whole pairs within an even row, which has {a.ne[0]}"
    if settings.mode == ROPE_MODES["vision"] and (n_dims * 2 != a.ne[0] or n_offs):
        return "in vision mode, n_dims is half a row and there is no offset"
    if sections and (min(sections) < 0 or not any(sections[:3]) or sum(sections) > a.ne[0]):
        return f"the sections {list(sections)} do not divide a row of {a.ne[0]}"
    if factors and (factors.type != F32 or factors.ne[0] < settings.pairs):
        return f"the frequency factors must be {settings.pairs} of f32, not {factors}"
    return None


def _check(node: Node, target: Target) -> None:
    a = node.source(0)
    rows.require_types(a, *FLOATS)
    rows.require_dense(node.out, *(view for view in node.sources if view))
    mistake = _mistake(a, node.optional(2), Settings.of(node))
    require(not mistake, str(mistake))
    rows.require_short(a.ne[0], rows.THREAD_STEPS, target)
    rows.require_rows_fit(target, a)


def table_dispatch(node: Node, first_token: int, tokens: int) -> Dispatch:
    """Writes the view "table". Nodes with the same positions, factors and settings get equal dispatches but for it."""
    settings = Settings.of(node)
    all_tokens = node.out.ne[2]
    positions = replace(
        node.source(1), ne=(all_tokens, len(settings.sections) or 1, 1, 1), nb=(4, 4 * all_tokens, 0, 0)
    )
    views = {"positions": positions.slice(0, first_token, first_token + tokens), "table": _table(settings, tokens)}
    if factors := node.optional(2):
        views["factors"] = factors
    params = settings._asdict() | {
        "truncate": int(not settings.untruncated),
        "interleaved": int(settings.mode == ROPE_MODES["imrope"]),
        "vision": int(settings.mode == ROPE_MODES["vision"]),
    }
    constants = {"yarn": settings.ext_factor != 0, "sections": bool(settings.sections), "back": node.op == "rope_back"}
    return Dispatch("ops/rope/table", ceil_div(settings.pairs * tokens, 64), 64, views, params, constants, "table")


def _table(settings: Settings, tokens: int) -> View:
    return View.packed(F32, (2 * settings.pairs, tokens), scratch="rope table")


@dataclass(frozen=True)
class Pairing:
    """What a kernel that includes rope/turn.wgsl is given."""

    params: dict[str, int]
    constants: dict[str, Hashable]

    @staticmethod
    def of(node: Node, target: Target) -> "Pairing":
        settings = Settings.of(node)
        pairs, neighbours = settings.pairs, settings.mode == ROPE_MODES["normal"]
        # gcc turns F32 neighbours a register or half a register at a time, and fuses nothing in what is left.
        left_over = pairs % (target.profile.compiler_vector // 4) if neighbours and node.source(0).type == F32 else 0
        params = {
            "pairs": pairs,
            "distance": 1 if neighbours else pairs,
            "first_turned": settings.n_offs,
            "fused_pairs": pairs - left_over,
        }
        return Pairing(params, {"unfused_tail": left_over > 0})


def _plan(node: Node, target: Target) -> Plan:
    pairing = Pairing.of(node, target)
    # The table of a piece must fit as well.
    size = _table(Settings.of(node), node.out.ne[2]).permuted(0, 2, 1, 3)
    for views, origin in placed({"a": node.source(0), "out": node.out, "table": size}, ROWS, target):
        table = table_dispatch(node, origin[2], views["out"].ne[2])
        yield table
        bound = {**views, "table": table.views["table"]}
        groups = ceil_div(views["out"].elements // 2, _THREADS)
        yield Dispatch("ops/rope/apply", groups, _THREADS, bound, pairing.params, pairing.constants)


Op(_check, _plan).register("rope", "rope_back")
