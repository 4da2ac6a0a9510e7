"""The plan of one structure of subgraph, which serves wherever that structure lies."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple

from ggml_gpu.api.executor import Executor
from ggml_gpu.backend.fallback import obstacle, unlike_cpu
from ggml_gpu.backend.subgraphs import Structure
from ggml_gpu.cases.cpus import Cpu
from ggml_gpu.core.errors import UnsupportedError
from ggml_gpu.core.graph import Graph, Node
from ggml_gpu.core.view import Memory
from ggml_gpu.ops.base import refusal
from ggml_gpu.ops.target import Target
from ggml_gpu.plan.lower import dispatches_of, lower
from ggml_gpu.plan.repeats import recipe, shareable
from ggml_gpu.runtime.routine import Place, Routine


class Shared(NamedTuple):
    """A dispatch that can be skipped if an earlier subgraph left its result in scratch."""

    launch: int
    scratch: Memory
    recipe: Hashable
    inputs: list[tuple[int, int, int]]  # each one's region, offset and extent


class OnGpu(NamedTuple):
    routine: Routine
    shared: list[Shared]
    overwrites: set[Memory]  # the scratch that its other dispatches write
    checked: int | None  # under `--check`, its one node


class OnHost(NamedTuple):
    node: int


class Blueprint:
    """`label` names a node, for an error."""

    def __init__(
        self,
        structure: Structure,
        executor: Executor,
        target: Target,
        cpu: Cpu,
        check: bool,
        label: Callable[[int], str],
    ) -> None:
        self._executor, self._target = executor, target
        self.graph, self.regions = structure
        nodes = self.graph.nodes
        refusals = [refusal(node, target) for node in nodes]
        for index, refused in enumerate(refusals):
            if refused and (why := obstacle(nodes[index], cpu, target)) is not None:
                raise UnsupportedError(f"cannot compute {label(index)!r}: {refused}{why}")
            if check and (why := unlike_cpu(nodes[index], cpu, target)):
                raise UnsupportedError(f"cannot check {label(index)!r}: {why}")
        self.on_gpu = [node.op for node, refused in zip(nodes, refusals, strict=True) if not refused]
        self.on_host = [node.op for node, refused in zip(nodes, refusals, strict=True) if refused]
        self.parts: list[OnGpu | OnHost] = []
        self.fused: OnGpu | None = None  # under `--check`, the last part, which repeats the others as they usually run
        if not (check or self.on_host):
            self.parts.append(self._on_gpu(self.graph))
            return
        for index, node in enumerate(nodes):
            self.parts.append(
                OnHost(index) if refusals[index] else self._on_gpu(Graph([node]), index if check else None)
            )
        if check and target.fuse and len(nodes) > 1 and not self.on_host:
            self.fused = self._on_gpu(self.graph)
            self.parts.append(self.fused)

    def _on_gpu(self, graph: Graph, checked: int | None = None) -> OnGpu:
        dispatches = dispatches_of(lower(graph, self._target))
        shared = []
        for index in shareable(dispatches) if self._target.fuse and checked is None else ():
            dispatch = dispatches[index]
            inputs = [(self.regions.index(view.memory), view.offset, view.extent) for view in dispatch.read]
            shared.append(Shared(index, dispatch.written[0].memory, recipe(dispatch), inputs))
        routine = Routine(self._executor.gpu, self._executor.arithmetic, dispatches)
        return OnGpu(routine, shared, routine.scratch.keys() - {one.scratch for one in shared}, checked)

    def node(self, index: int, places: Mapping[Memory, Place]) -> Node:
        """As it really lies, given the place of each region."""
        node = self.graph.nodes[index]
        sources = tuple(source and source.moved(*places[source.memory]) for source in node.sources)
        return replace(node, out=node.out.moved(*places[node.out.memory]), sources=sources)
