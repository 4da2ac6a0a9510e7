"""ROPE in two dispatches: a table of (cos, sin) for each token and pair, and the turning."""

from dataclasses import dataclass, replace

from ggml_gpu.core.dispatch import OUT, Dispatch, Params, Plan, Variant
from ggml_gpu.core.enums import ROPE_MODES
from ggml_gpu.core.errors import require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.compiler import unfused_rope_pairs
from ggml_gpu.ops import rows
from ggml_gpu.ops.base import Op
from ggml_gpu.ops.copy import FLOATS
from ggml_gpu.ops.rope.settings import Settings, mistake_in
from ggml_gpu.ops.split import ROWS, placed
from ggml_gpu.ops.target import Target

_THREADS = 256


@dataclass(frozen=True)
class _Table(Variant):
    yarn: bool
    sections: bool
    back: bool


@dataclass(frozen=True)
class _Turn(Variant):
    unfused_tail: bool


def _check(node: Node, target: Target) -> None:
    a = node.source(0)
    rows.require_types(a, *FLOATS)
    rows.require_dense(node.out, *(view for view in node.sources if view))
    mistake = mistake_in(a, node.optional(2), Settings.of(node))
    require(not mistake, str(mistake))
    rows.require_short(a.ne[0], rows.THREAD_STEPS, target)
    rows.require_rows_fit(target, a)


def table_dispatch(node: Node, first_token: int, tokens: int) -> Dispatch:
    """Writes the view "table". Nodes with the same positions, factors and settings get equal dispatches."""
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
    variant = _Table("ops/rope/table", settings.ext_factor != 0, bool(settings.sections), node.op == "rope_back")
    return Dispatch(variant, ceil_div(settings.pairs * tokens, 64), 64, views, ("table",), params, reusable=True)


def _table(settings: Settings, tokens: int) -> View:
    return View.packed(F32, (2 * settings.pairs, tokens), scratch="rope table")


def turning(shader: str, node: Node, target: Target, speculative: bool = False) -> tuple[Variant, Params]:
    """The variant and params of a kernel that uses rope/turn.wgsl."""
    settings = Settings.of(node)
    pairs, neighbours = settings.pairs, settings.mode == ROPE_MODES["normal"]
    unfused = unfused_rope_pairs(pairs, target.profile.rope) if neighbours and node.source(0).type == F32 else 0
    params = {
        "pairs": pairs,
        "distance": 1 if neighbours else pairs,
        "first_turned": settings.n_offs,
        "fused_pairs": pairs - unfused,
    }
    return _Turn(shader, unfused > 0, speculative=speculative), params


def _plan(node: Node, target: Target) -> Plan:
    variant, params = turning("ops/rope/apply", node, target)
    # The table of a piece must fit as well.
    size = _table(Settings.of(node), node.out.ne[2]).permuted(0, 2, 1, 3)
    for views, origin in placed({"a": node.source(0), "out": node.out, "table": size}, ROWS, target):
        table = table_dispatch(node, origin[2], views["out"].ne[2])
        yield table
        bound = {**views, "table": table.views["table"]}
        groups = ceil_div(views["out"].elements // 2, _THREADS)
        yield Dispatch(variant, groups, _THREADS, bound, OUT, params)


Op(_check, _plan).register("rope", "rope_back")
