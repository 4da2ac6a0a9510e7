"""What the patterns of fusion share."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ggml_gpu.core.graph import Graph, Target
from ggml_gpu.core.view import View
from ggml_gpu.ops.base import Plan


class Step(NamedTuple):
    plan: Plan
    stored: Sequence[int]  # the nodes whose results it leaves where the graph says


class Fused(NamedTuple):
    nodes: int  # how many it stands for
    plan: Plan
    stored: Sequence[int]


Pattern = Callable[[Graph, int, Target], Fused | None]


def ops_at(graph: Graph, index: int, count: int) -> list[str]:
    return [node.op for node in graph.nodes[index : index + count]]


def feeds_next(graph: Graph, index: int) -> int | None:
    """Which source of the next node this node's result is, if it is read as it stands, and by nothing else."""
    match graph.readers.get(index):
        case [(reader, place)] if reader == index + 1 and graph.nodes[reader].source(place) == graph.nodes[index].out:
            return place
    return None


def clear_of(out: View, inputs: Iterable[View | None]) -> bool:
    """Whether a kernel may write `out` while it reads these. ggml gives a later result the memory of dead ones."""
    return not any(view and view.overlaps(out) for view in inputs)
