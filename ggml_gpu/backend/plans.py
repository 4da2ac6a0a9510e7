"""The plans of ggml's graphs. Only a subgraph whose structure is new is planned; the others are just bound in place."""

import functools
import weakref
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import TypeVar

from ggml_gpu.api.executor import Executor
from ggml_gpu.backend.arenas import Arenas
from ggml_gpu.backend.blueprints import Blueprint, OnGpu, OnHost
from ggml_gpu.backend.check import compute_checked
from ggml_gpu.backend.cpus import Cpu
from ggml_gpu.backend.fallback import compute_on_host
from ggml_gpu.backend.flow import Flow
from ggml_gpu.backend.host import Host
from ggml_gpu.backend.subgraphs import Subgraph, Subgraphs
from ggml_gpu.backend.submission import GraphPlan
from ggml_gpu.backend.tensors import label_of
from ggml_gpu.bridge.ggml.abi import Pointer
from ggml_gpu.core.view import Memory
from ggml_gpu.ops.target import Target
from ggml_gpu.runtime.program import Program
from ggml_gpu.runtime.routine import Place, Placement, Routine

_KEPT_PLANS = 64
_KEPT_BLUEPRINTS = 512  # a model has about ten for each length of prompt

_Addresses = tuple[int, ...]
_Source = TypeVar("_Source")
_Value = TypeVar("_Value")


class _Recent(OrderedDict[Hashable, _Value]):
    def fetch(self, key: Hashable, make: Callable[[_Source], _Value], source: _Source) -> _Value:
        if (value := self.get(key)) is None:
            value = self[key] = make(source)
        self.move_to_end(key)
        return value

    def trim(self, limit: int) -> None:
        """Forgets what has gone unused for longest."""
        while len(self) > limit:
            self.popitem(last=False)


class Plans:
    """Its caller holds the GPU's lock."""

    def __init__(self, executor: Executor, cpu: Cpu, arenas: Arenas, host: Host, check: bool) -> None:
        self._executor, self._cpu, self._arenas, self._host, self._check = executor, cpu, arenas, host, check
        self._plans: _Recent[GraphPlan] = _Recent()
        self._blueprints: _Recent[Blueprint] = _Recent()  # which hold none of ggml's buffers
        # Those that kept plans hold. A graph that differs only in its attention finds the rest of itself here.
        self._placements: weakref.WeakValueDictionary[Hashable, Placement] = weakref.WeakValueDictionary()

    def of(self, cgraph: Pointer, threads: int) -> GraphPlan:
        # The scheduler numbers its graphs. It often builds the same one anew, under a new number.
        if cgraph.uid:
            return self._plans.fetch((cgraph.uid, threads), partial(self._by_content, cgraph), threads)
        return self._by_content(cgraph, threads)

    def trim(self) -> None:
        """Drops the oldest plans. That takes a while, so it is best done while the GPU works."""
        self._plans.trim(_KEPT_PLANS)
        self._blueprints.trim(_KEPT_BLUEPRINTS)

    def forget(self, memory: Memory) -> None:
        """Drops the plans that use a freed buffer."""
        for key in [key for key, plan in self._plans.items() if memory in plan.memories]:
            del self._plans[key]

    def _by_content(self, cgraph: Pointer, threads: int) -> GraphPlan:
        target, flow = replace(self._executor.target, threads=threads), Flow(cgraph, self._cpu.library)
        subgraphs = Subgraphs(flow, self._cpu.library, self._arenas, self._host.is_remote(cgraph))

        def planned(subgraph: Subgraph) -> Blueprint:
            def label(index: int) -> str:
                return label_of(int(flow.addresses[subgraph.nodes[index]]))

            return Blueprint(subgraph.structure, self._executor, target, self._cpu, self._check, label)

        blueprints = [self._blueprints.fetch((one.structure, threads), planned, one) for one in subgraphs.all]
        content = flow.silent, *blueprints, *(subgraph.addresses for subgraph in subgraphs.all)
        return self._plans.fetch(content, partial(self._link, flow, subgraphs, blueprints), target)

    def _link(self, flow: Flow, subgraphs: Subgraphs, blueprints: list[Blueprint], target: Target) -> GraphPlan:
        gpu, cpu = self._executor.gpu, self._cpu
        placements = self._placed(subgraphs.all, blueprints)
        held = _HeldScratch(
            subgraphs, (part for one in set(blueprints) for part in one.parts if isinstance(part, OnGpu))
        )
        parts: list[Program | Callable[[], object]] = []
        for subgraph, blueprint in zip(subgraphs.all, blueprints, strict=True):
            for part in blueprint.parts:
                if isinstance(part, OnHost):
                    node = blueprint.node(part.node, self._places(blueprint, subgraph))
                    parts.append(partial(compute_on_host, cpu, gpu, node, flow.ops[subgraph.nodes[part.node]], target))
                    continue
                program = parts[-1] if parts else None
                if not isinstance(program, Program):
                    parts.append(program := Program(gpu))
                program.append(placements[part.routine][subgraph.addresses], held.skipped(part, subgraph))
                if part.checked is None:
                    continue
                node, index = (
                    blueprint.node(part.checked, self._places(blueprint, subgraph)),
                    subgraph.nodes[part.checked],
                )
                label = label_of(int(flow.addresses[index]))
                parts[-1] = partial(compute_checked, cpu, gpu, node, flow.ops[index], target, program, label)
        last = blueprints[-1].node(-1, self._places(blueprints[-1], subgraphs.all[-1])) if blueprints else None
        return GraphPlan(
            parts,
            on_gpu=Counter([op for blueprint in blueprints for op in blueprint.on_gpu]),
            on_host=Counter([op for blueprint in blueprints for op in blueprint.on_host]),
            memories=subgraphs.memories,
            result=last.out if last and not flow.silent else None,
            silent=flow.silent,
        )

    def _places(self, blueprint: Blueprint, subgraph: Subgraph) -> dict[Memory, Place]:
        return dict(zip(blueprint.regions, map(self._arenas.locate, subgraph.addresses), strict=True))

    def _placed(
        self, subgraphs: list[Subgraph], blueprints: list[Blueprint]
    ) -> dict[Routine, dict[_Addresses, Placement]]:
        """Each routine at all its places, on the same scratch."""
        instances: defaultdict[Blueprint, list[_Addresses]] = defaultdict(list)
        for subgraph, blueprint in zip(subgraphs, blueprints, strict=True):
            instances[blueprint].append(subgraph.addresses)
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


class _HeldScratch:
    """What the subgraphs so far have left in scratch, such as the rope table that every layer needs."""

    def __init__(self, subgraphs: Subgraphs, parts: Iterable[OnGpu]) -> None:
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
