"""Planning a recurrence for shaders/ops/recurrent/scan.wgsl."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ggml_gpu.core.dispatch import OUT, Dispatch, Plan, Variant, Views
from ggml_gpu.core.errors import require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div, round_up
from ggml_gpu.cpu.compiler import FUSED, rounded_terms
from ggml_gpu.ops import rows
from ggml_gpu.ops.base import Op
from ggml_gpu.ops.target import Target

_ROWS = 16  # of the state, to a workgroup
_MAX_STAGE = 8


@dataclass(frozen=True)
class Scan:
    views: Views  # the operands, by their names in the shader
    length: int  # of a row of the state
    rows: int  # to a head
    heads: int
    tokens: int
    sequences: int
    vectors: int  # that a token brings for each head
    # A row's dot product: the tree of its lanes, if the CPU has any, and how the tail is vectorised. See LaneOrder.
    tree: tuple[int, ...] = ()
    tail_vector: int = FUSED
    kept: int = 1  # states in the result
    by_element: bool = False  # whether each element of a row has its own decay
    params: Mapping[str, float] = field(default_factory=dict)

    @property
    def tail(self) -> int:
        return self.length % (1 << len(self.tree)) if self.tree else self.length

    def stage(self, target: Target) -> int:
        """The tokens whose inputs fit workgroup memory."""
        exchange = 2 * _ROWS * (9 + round_up(self.tail, 8)) * 4
        token = self.vectors * round_up(self.length, 8) * 4 + _ROWS * 16
        return min(_MAX_STAGE, (target.hardware.workgroup_memory - exchange - 64) // token)


@dataclass(frozen=True)
class _Scan(Variant):
    length: int
    tree: tuple[int, ...]
    rounded: int  # how many products of the tail are
    by_element: bool
    stage: int
    unroll: bool


def scanning(describe: Callable[[Node, Target], Scan]) -> Op:
    """The record of a recurrence. Its shader has the op's name."""

    def check(node: Node, target: Target) -> None:
        scan = describe(node, target)
        for name, view in scan.views.items():
            rows.require_types(view, "i32" if name == "ids" else "f32")
        rows.require_dense(*scan.views.values())
        rows.require_whole(target, node.out, *scan.views.values())
        require(scan.views["state"].contiguous, "the state must be contiguous")
        require(scan.tokens and scan.length, "there must be a token and a state")
        require(scan.stage(target) > 0, f"rows of {scan.length} in the state are too long for this adapter")

    def plan(node: Node, target: Target) -> Plan:
        scan = describe(node, target)
        variant = _Scan(
            f"ops/recurrent/{node.op}",
            length=scan.length,
            tree=scan.tree,
            rounded=rounded_terms(scan.tail, scan.tail_vector),
            by_element=scan.by_element,
            stage=scan.stage(target),
            unroll=target.unroll and scan.length <= target.tuning.max_unrolled_state,
        )
        sizes = {name: getattr(scan, name) for name in ("rows", "heads", "tokens", "sequences", "kept")}
        groups = ceil_div(scan.rows, _ROWS) * scan.heads * scan.sequences
        views = {**scan.views, "out": node.out}
        # More than the iterations of all the loops that a thread goes through for one token.
        steps = scan.length + 3 * scan.tail + 100
        at_once = rows.THREAD_STEPS // steps if target.hardware.limits_loops else scan.tokens
        for first in range(0, scan.tokens, at_once):
            params = {**sizes, **scan.params, "first": first, "last": min(first + at_once, scan.tokens)}
            yield Dispatch(variant, groups, 8 * _ROWS, views, OUT, params)

    return Op(check, plan)
