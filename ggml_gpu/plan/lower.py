"""The one way from a graph to dispatches, for the Python API, the backend and the benchmark."""

from collections.abc import Sequence
from typing import NamedTuple

from ggml_gpu.core.dispatch import Dispatch
from ggml_gpu.core.graph import Graph
from ggml_gpu.ops import api as api  # which registers the ops
from ggml_gpu.ops.base import plan
from ggml_gpu.ops.target import Target
from ggml_gpu.plan.epilogues import float_product
from ggml_gpu.plan.kv_cache import rope_into_cache
from ggml_gpu.plan.products import quantized_products
from ggml_gpu.plan.repeats import Repeats
from ggml_gpu.plan.schedule import Rule, Schedule

# Each rule is tried at the nodes of these ops.
RULES: dict[str, list[Rule]] = {
    "mul_mat": [quantized_products, float_product],
    "set_rows": [rope_into_cache],
    **{op: [float_product] for op in ("conv_2d", "conv_3d", "im2col", "im2col_3d")},
}


class Step(NamedTuple):
    dispatches: list[Dispatch]
    stored: Sequence[int]  # the nodes whose results it leaves where the graph says


def lower(graph: Graph, target: Target) -> list[Step]:
    """The nodes must have passed `check`. A result that `graph.readers` lists may never be stored."""
    schedule = Schedule(graph)
    for index, node in enumerate(graph.nodes):
        if target.fuse and node.op in RULES and node.out.elements and schedule.is_alone(index):
            schedule.take_first(index, (fusion for rule in RULES[node.op] for fusion in rule(schedule, index, target)))
    steps, repeats = [], Repeats()
    for index, node in enumerate(schedule.nodes):
        if fusion := schedule.fusions.get(index):
            planned, stored = fusion.plan, fusion.stored
        elif schedule.is_alone(index):
            planned, stored = plan(node, target), (index,)
        else:
            continue
        steps.append(Step([one for one in planned if one.groups and not (target.fuse and repeats.skips(one))], stored))
    return steps


def dispatches_of(steps: Sequence[Step]) -> list[Dispatch]:
    return [dispatch for step in steps for dispatch in step.dispatches]
