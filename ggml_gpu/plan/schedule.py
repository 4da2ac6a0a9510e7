"""A graph's data flow as rules of fusion see it, and whether some of its nodes may run as one."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ggml_gpu.core.dispatch import Plan
from ggml_gpu.core.graph import Graph, Node
from ggml_gpu.core.view import Memory, View
from ggml_gpu.ops.target import Target

REACH = 24  # the most places that a node moves, which keeps fusing linear in the graph's size


@dataclass(frozen=True)
class Fusion:
    """Nodes that run together, at the place of the one at which the rule was tried. No rounding may change.

    The result of a member that is neither stored nor redirected is dropped, so only members may read it.
    """

    members: Sequence[int]
    plan: Plan  # a generator, as most candidates are never planned
    stored: Sequence[int]
    # Results that go to scratch in place of where the graph says. Their readers are told.
    redirected: Mapping[int, View] = field(default_factory=dict)


# It gives its candidates, best first. It looks at data flow and asks planners; the schedule minds the order.
Rule = Callable[["Schedule", int, Target], Iterator[Fusion]]


class Schedule:
    def __init__(self, graph: Graph) -> None:
        self.nodes: list[Node] = list(graph.nodes)
        self.fusions: dict[int, Fusion] = {}  # by place
        self._readers = graph.readers
        self._producers = {read: index for index, reads in graph.readers.items() for read in reads}
        self._fused: set[int] = set()
        self._busy_until: dict[Memory, int] = {}  # the last reader of what was redirected to each scratch

    def is_alone(self, index: int) -> bool:
        return index not in self._fused

    def readers(self, index: int) -> Sequence[tuple[int, int]]:
        """As (node, source). There are none if the result is needed outside the graph."""
        return self._readers.get(index, ())

    def producer(self, index: int, place: int) -> int | None:
        """The node whose result a source is or views, unless that is needed outside the graph."""
        return self._producers.get((index, place))

    def sole_reader(self, index: int) -> tuple[int, int] | None:
        readers = self.readers(index)
        return readers[0] if len(readers) == 1 else None

    def is_read_only_by(self, index: int, reads: Iterable[tuple[int, int]]) -> bool:
        """Whether these are all the reads of a node's result, and each takes it as it stands."""
        out, readers = self.nodes[index].out, self.readers(index)
        return set(readers) == set(reads) and all(self.nodes[at].source(place) == out for at, place in readers)

    def nearby(self, index: int, op: str, step: int) -> Iterator[int]:
        """The nodes of an op that are still alone and within reach, going forward with 1 or back with -1."""
        stop = min(index + REACH, len(self.nodes)) if step > 0 else max(index - REACH, -1)
        return (at for at in range(index + step, stop, step) if self.nodes[at].op == op and self.is_alone(at))

    def take_first(self, index: int, candidates: Iterable[Fusion]) -> None:
        fusion = next((one for one in candidates if self._admits(one, index)), None)
        if not fusion:
            return
        self.fusions[index] = fusion
        self._fused.update(fusion.members)
        for member, view in fusion.redirected.items():
            for reader, place in self.readers(member):
                sources = list(self.nodes[reader].sources)
                source = self.nodes[reader].source(place)
                sources[place] = source.moved(view.memory, view.offset - self.nodes[member].out.offset)
                self.nodes[reader] = replace(self.nodes[reader], sources=tuple(sources))
                self._busy_until[view.memory] = max(self._busy_until.get(view.memory, 0), reader)

    def _admits(self, fusion: Fusion, index: int) -> bool:
        """Whether no member is moved past a step that it depends on, or that depends on it.

        That is decided by addresses, since ggml gives a later result the memory of dead ones.
        """
        if not all(self.is_alone(member) and abs(member - index) <= REACH for member in fusion.members):
            return False
        for member, view in fusion.redirected.items():
            rewritable = all(self.is_alone(reader) for reader, _ in self.readers(member))
            if not rewritable or self._busy_until.get(view.memory, -1) >= index:
                return False
        for member in fusion.members:
            passed = [at for at in range(min(member, index) + 1, max(member, index)) if at not in fusion.members]
            if passed:
                reads, writes = self._accesses(fusion, [member])
                for their_reads, their_writes in map(self._accesses_at, passed):
                    if any_overlap(writes, their_reads + their_writes) or any_overlap(reads, their_writes):
                        return False
        return True

    def _accesses_at(self, index: int) -> tuple[list[View], list[View]]:
        if fusion := self.fusions.get(index):
            return self._accesses(fusion, fusion.members)
        node = self.nodes[index]
        return (list(filter(None, node.sources)), [node.out]) if self.is_alone(index) else ([], [])

    def _accesses(self, fusion: Fusion, members: Sequence[int]) -> tuple[list[View], list[View]]:
        """The memory that these members read and write."""
        reads = [
            source
            for member in members
            for place, source in enumerate(self.nodes[member].sources)
            if source and self.producer(member, place) not in fusion.members
        ]
        stored = [self.nodes[member].out for member in members if member in fusion.stored]
        return reads, stored + [fusion.redirected[member] for member in members if member in fusion.redirected]


def any_overlap(some: Iterable[View], others: Sequence[View | None]) -> bool:
    return any(other and one.overlaps(other) for one in some for other in others)
