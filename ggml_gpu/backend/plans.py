"""The plans of ggml's graphs. Only a subgraph whose structure is new is planned; the others are just bound in place."""

import functools
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from operator import attrgetter, itemgetter

from ggml_gpu.api.executor import Executor
from ggml_gpu.backend.arenas import Arenas
from ggml_gpu.backend.blueprints import Blueprint, OnGpu
from ggml_gpu.backend.check import FusedCheck, compute_checked
from ggml_gpu.backend.client import Client
from ggml_gpu.backend.fallback import compute_on_host
from ggml_gpu.backend.flow import Flow
from ggml_gpu.backend.recent import Recent
from ggml_gpu.backend.subgraphs import Structure, Subgraph, Subgraphs
from ggml_gpu.backend.submission import GraphPlan
from ggml_gpu.backend.tally import Tally
from ggml_gpu.backend.tensors import label_of
from ggml_gpu.backend.threads import Threads
from ggml_gpu.backend.work_buffer import require_settled_batches
from ggml_gpu.bridge.ggml.abi import Pointer
from ggml_gpu.cases.cpus import Cpu
from ggml_gpu.core.view import Memory
from ggml_gpu.ops.target import Target
from ggml_gpu.runtime.program import Program
from ggml_gpu.runtime.routine import Place, Placement, Routine

_KEPT_PLANS = 64
_KEPT_BLUEPRINTS = 256  # a model has about ten for each length of prompt

_Addresses = tuple[int, ...]
_Instances = Mapping[Blueprint, list[_Addresses]]


class Plans:
    """Its caller holds the GPU's lock."""

    def __init__(self, executor: Executor, cpu: Cpu, arenas: Arenas, client: Client) -> None:
        self._executor, self._cpu, self._arenas = executor, cpu, arenas
        self._host, self._check = client.host, client.check
        self._flow: Flow | None = None  # the last
        self._plans: Recent[GraphPlan] = Recent()
        self._blueprints: Recent[Blueprint] = Recent()  # which hold none of ggml's buffers
        # Those that kept plans hold. A graph that differs only in its attention finds the rest of itself here.
        self._placements: weakref.WeakValueDictionary[Hashable, Placement] = weakref.WeakValueDictionary()

    def of(self, cgraph: Pointer, threads: Threads) -> GraphPlan:
        # The scheduler numbers its graphs. It often builds the same one anew, under a new number.
        if cgraph.uid:
            return self._plans.fetch((cgraph.uid, threads), partial(self._by_content, cgraph), threads)
        return self._by_content(cgraph, threads)

    def trim(self) -> None:
        """Drops the oldest plans."""
        self._plans.trim(_KEPT_PLANS)
        self._blueprints.trim(_KEPT_BLUEPRINTS)

    def forget(self, memory: Memory) -> None:
        """Drops the plans that use a freed buffer."""
        for key in [key for key, plan in self._plans.items() if memory in plan.memories]:
            del self._plans[key]

    def _by_content(self, cgraph: Pointer, threads: Threads) -> GraphPlan:
        flow = self._flow = Flow(cgraph, self._cpu.backend.library, self._flow)
        subgraphs = Subgraphs(flow, self._cpu.backend.library, self._arenas, self._host.is_remote(cgraph))
        repack, numa = self._executor.repack and subgraphs.repack, self._cpu.backend.is_numa
        target = replace(
            self._executor.target, threads=threads.working, withheld=threads.withheld, repack=repack, numa=numa
        )

        def planned(subgraph: Subgraph) -> Blueprint:
            def label(index: int) -> str:
                return label_of(int(flow.addresses[subgraph.nodes[index]]))

            return Blueprint(
                Structure.of(subgraph, self._cpu.backend.library), self._executor, target, self._cpu, self._check, label
            )

        setup = threads, repack, numa
        blueprints = [self._blueprints.fetch((one.description, setup), planned, one) for one in subgraphs.all]
        ops = {op for blueprint in set(blueprints) for op in blueprint.on_gpu + blueprint.on_host}
        require_settled_batches(cgraph, ops, self._cpu.backend.library, target)
        content = flow.silent, *blueprints, *(subgraph.addresses for subgraph in subgraphs.all)
        return self._plans.fetch(content, partial(self._link, flow, subgraphs, blueprints), target)

    def _link(self, flow: Flow, subgraphs: Subgraphs, blueprints: list[Blueprint], target: Target) -> GraphPlan:
        gpu, instances = self._executor.gpu, defaultdict(list)
        for subgraph, blueprint in zip(subgraphs.all, blueprints, strict=True):
            instances[blueprint].append(subgraph.addresses)
        placements, held = self._placed(instances), _HeldScratch(subgraphs, instances)
        program = Program(gpu)
        parts: list[Program | Callable[[], object]] = [program]
        for subgraph, blueprint in zip(subgraphs.all, blueprints, strict=True):
            if blueprint.fused:
                nodes = [blueprint.node(at, self._places(blueprint, subgraph)) for at in range(len(subgraph.nodes))]
                labels = [label_of(int(flow.addresses[index])) for index in subgraph.nodes]
                again = FusedCheck(gpu, nodes, blueprint.graph.readers.keys(), labels)
                parts += [again.save, program := Program(gpu)]
            for part in blueprint.parts:
                if part is blueprint.fused:
                    program.append(placements[blueprint.fused.routine][subgraph.addresses])
                    parts[-1:] = [partial(again.compare, program), program := Program(gpu)]
                    continue
                if isinstance(part, OnGpu):
                    skipped = held.skipped(part, subgraph) if part.shared else ()
                    program.append(placements[part.routine][subgraph.addresses], skipped)
                    if part.checked is None:
                        continue
                number = part.checked if isinstance(part, OnGpu) else part.node
                assert number is not None
                node, index = blueprint.node(number, self._places(blueprint, subgraph)), subgraph.nodes[number]
                arguments = self._cpu, gpu, node, int(flow.ops[index]), target
                if isinstance(part, OnGpu):
                    parts[-1] = partial(compute_checked, *arguments, program, label_of(int(flow.addresses[index])))
                else:
                    parts.append(partial(compute_on_host, *arguments))
                parts.append(program := Program(gpu))
        last = blueprints[-1].node(-1, self._places(blueprints[-1], subgraphs.all[-1])) if blueprints else None
        return GraphPlan(
            [part for part in parts if part],
            Tally(_times(instances, attrgetter("on_gpu")), _times(instances, attrgetter("on_host"))),
            memories=subgraphs.memories,
            result=last.out if last and not flow.silent else None,
            silent=flow.silent,
        )

    def _places(self, blueprint: Blueprint, subgraph: Subgraph) -> dict[Memory, Place]:
        return dict(zip(blueprint.regions, map(self._arenas.locate, subgraph.addresses), strict=True))

    def _placed(self, instances: _Instances) -> dict[Routine, dict[_Addresses, Placement]]:
        """Each routine at all its places, on the same scratch."""
        routines = {part.routine: one for one in instances for part in one.parts if isinstance(part, OnGpu)}
        needs = sorted((need for routine in routines for need in routine.scratch.items()), key=itemgetter(1))
        scratch = self._executor.gpu.reserve(dict(needs)).items()  # the largest need of each comes last
        locate, placed = functools.cache(self._arenas.locate), {}
        for routine, blueprint in routines.items():
            kept = ((addresses, self._placements.get((routine, addresses))) for addresses in instances[blueprint])
            found = placed[routine] = {
                addresses: one for addresses, one in kept if one and one.scratch.items() <= scratch
            }
            if missing := [addresses for addresses in instances[blueprint] if addresses not in found]:
                made = routine.place(blueprint.regions, [list(map(locate, addresses)) for addresses in missing])
                for addresses, placement in zip(missing, made, strict=True):
                    found[addresses] = self._placements[routine, addresses] = placement
        return placed


def _times(instances: _Instances, ops: Callable[[Blueprint], list[str]]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for blueprint, places in instances.items():
        for op in ops(blueprint):
            counts[op] += len(places)
    return counts


class _HeldScratch:
    """What the subgraphs so far have left in scratch, such as the rope table that every layer needs."""

    def __init__(self, subgraphs: Subgraphs, blueprints: Iterable[Blueprint]) -> None:
        parts = (part for blueprint in blueprints for part in blueprint.parts if isinstance(part, OnGpu))
        self._first_writer = functools.cache(subgraphs.first_writer)
        self._overwritten = {scratch for part in parts for scratch in part.overwrites}
        self._held: dict[Memory, tuple[Hashable, list[tuple[int, int]]]] = {}

    def skipped(self, part: OnGpu, subgraph: Subgraph) -> list[int]:
        skipped = []
        for launch, scratch, recipe, inputs in part.shared:
            if scratch not in self._overwritten:
                ranges = [(at := subgraph.addresses[region] + offset, at + extent) for region, offset, extent in inputs]
                same = self._held.get(scratch) == (recipe, ranges)
                if same and all(self._first_writer(*one) >= subgraph.nodes.stop for one in ranges):
                    skipped.append(launch)
                self._held[scratch] = recipe, ranges
        return skipped
