"""The pass that runs several nodes in one kernel, where that changes no rounding. `Target.fuse` turns it off.

A pattern looks at the nodes from one index on. To add one, list it in PATTERNS.
"""

from collections.abc import Iterator

from ggml_gpu.core.graph import Graph, Target
from ggml_gpu.ops.base import Plan, plan
from ggml_gpu.plan import siblings, tokens
from ggml_gpu.plan.base import Fused, Pattern, Step
from ggml_gpu.plan.cache import rope_and_cache
from ggml_gpu.plan.epilogues import product_with_epilogue
from ggml_gpu.plan.products import quantized_product
from ggml_gpu.plan.repeats import without_repeats

PATTERNS: list[Pattern] = [quantized_product, rope_and_cache, product_with_epilogue]


def steps(graph: Graph, target: Target) -> Iterator[Step]:
    graph, origins = siblings.gather(graph) if target.fuse else (graph, list(range(len(graph.nodes))))
    index = 0
    while index < len(graph.nodes):
        matches = (pattern(graph, index, target) for pattern in PATTERNS if target.fuse)
        fused = next(filter(None, matches), None) or Fused(1, plan(graph.nodes[index], target), (index,))
        yield Step(fused.plan, [origin for at in fused.stored if (origin := origins[at]) is not None])
        index += fused.nodes


def dispatches(graph: Graph, target: Target) -> Plan:
    planned = (dispatch for step in steps(graph, target) for dispatch in step.plan)
    if not target.fuse:
        return planned
    if target.hardware.software or not tokens.is_token(graph):
        return without_repeats(planned)
    return map(tokens.with_known_shapes, without_repeats(planned))
