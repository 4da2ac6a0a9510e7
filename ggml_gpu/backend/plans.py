"""The plans of ggml's graphs. Only a segment whose structure is new is planned; the others are just bound in place."""

import functools
import weakref
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from ggml_gpu.api.executor import Executor
from ggml_gpu.backend.arenas import Arenas
from ggml_gpu.backend.blueprints import Blueprint, OnGpu, OnHost
from ggml_gpu.backend.check import compute_checked
from ggml_gpu.backend.cpus import Cpu
from ggml_gpu.backend.fallback import compute_on_host
from ggml_gpu.backend.flow import Flow
from ggml_gpu.backend.host import Host
from ggml_gpu.backend.segments import Segment, Segments
from ggml_gpu.backend.submission import GraphPlan
from ggml_gpu.backend.tensors import label_of
from ggml_gpu.bridge.ggml.abi import Pointer
from ggml_gpu.core.view import Memory
from ggml_gpu.ops.target import Target
from ggml_gpu.runtime.program import Program
from ggml_gpu.runtime.routine import Place, Placement, Routine

_KEPT_PLANS = 64
_KEPT_BLUEPRINTS = 512  # a model has about ten for each length of prompt

_Value = TypeVar("_Value")


class _Recent(OrderedDict[Hashable, _Value]):
    """It forgets what has gone unused for longest."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self._limit = limit

    def fetch(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        if (value := self.get(key)) is not None:
            self.move_to_end(key)
            return value
        value = self[key] = make()
        if len(self) > self._limit:
            self.popitem(last=False)
        return value


class Plans:
    """Its caller holds the GPU's lock."""

    def __init__(self, executor: Executor, cpu: Cpu, arenas: Arenas, host: Host, check: bool) -> None:
        self._executor, self._cpu, self._arenas, self._host, self._check = executor, cpu, arenas, host, check
        self._plans: _Recent[GraphPlan] = _Recent(_KEPT_PLANS)
        self._blueprints: _Recent[Blueprint] = _Recent(_KEPT_BLUEPRINTS)  # which hold none of ggml's buffers
        # Those that kept plans hold. A graph that differs only in its attention finds the rest of itself here.
        self._placements: weakref.WeakValueDictionary[Hashable, Placement] = weakref.WeakValueDictionary()

    def of(self, cgraph: Pointer, threads: int) -> GraphPlan:
        # The scheduler numbers its graphs. It often builds the same one anew, under a new number.
        if cgraph.uid:
            return self._plans.fetch((cgraph.uid, threads), lambda: self._by_content(cgraph, threads))
        return self._by_content(cgraph, threads)

    def forget(self, memory: Memory) -> None:
        """Drops the plans that use a freed buffer."""
        for key in [key for key, plan in self._plans.items() if memory in plan.memories]:
            del self._plans[key]

    def _by_content(self, cgraph: Pointer, threads: int) -> GraphPlan:
        target, flow = replace(self._executor.target, threads=threads), Flow(cgraph, self._cpu.library)
        segments = Segments(flow, self._cpu.library, self._arenas, self._host.is_remote(cgraph))

        def planned(segment: Segment) -> Blueprint:
            def label(index: int) -> str:
                return label_of(int(flow.addresses[segment.nodes[index]]))

            return Blueprint(segment.structure, self._executor, target, self._cpu, self._check, label)

        blueprints = [self._blueprints.fetch((one.structure, threads), partial(planned, one)) for one in segments.all]
        content = flow.silent, *blueprints, *(segment.addresses for segment in segments.all)
        return self._plans.fetch(content, lambda: self._link(flow, segments, blueprints, target))

    def _link(self, flow: Flow, segments: Segments, blueprints: list[Blueprint], target: Target) -> GraphPlan:
        gpu, cpu = self._executor.gpu, self._cpu
        sizes: dict[Memory, int] = {}
        for routine in {part.routine for one in set(blueprints) for part in one.parts if isinstance(part, OnGpu)}:
            sizes |= {scratch: size for scratch, size in routine.scratch.items() if size > sizes.get(scratch, 0)}
        scratch, held = gpu.reserve(sizes), _HeldScratch(segments)
        parts: list[Program | Callable[[], object]] = []
        for segment, blueprint in zip(segments.all, blueprints, strict=True):
            for part in blueprint.parts:
                if isinstance(part, OnHost):
                    node = blueprint.node(part.node, self._places(blueprint, segment))
                    parts.append(partial(compute_on_host, cpu, gpu, node, flow.ops[segment.nodes[part.node]], target))
                    continue
                program = parts.pop() if parts and isinstance(parts[-1], Program) else Program(gpu)
                assert isinstance(program, Program)
                program.append(self._placed(part.routine, blueprint, segment, scratch), held.skipped(part, segment))
                if part.checked is None:
                    parts.append(program)
                    continue
                node, index = (
                    blueprint.node(part.checked, self._places(blueprint, segment)),
                    segment.nodes[part.checked],
                )
                label = label_of(int(flow.addresses[index]))
                parts.append(partial(compute_checked, cpu, gpu, node, flow.ops[index], target, program, label))
        last = blueprints[-1].node(-1, self._places(blueprints[-1], segments.all[-1])) if blueprints else None
        return GraphPlan(
            parts,
            on_gpu=Counter([op for blueprint in blueprints for op in blueprint.on_gpu]),
            on_host=Counter([op for blueprint in blueprints for op in blueprint.on_host]),
            memories=segments.memories,
            result=last.out if last and not flow.silent else None,
            silent=flow.silent,
        )

    def _places(self, blueprint: Blueprint, segment: Segment) -> dict[Memory, Place]:
        return dict(zip(blueprint.regions, map(self._arenas.locate, segment.addresses), strict=True))

    def _placed(
        self, routine: Routine, blueprint: Blueprint, segment: Segment, scratch: dict[Memory, Memory]
    ) -> Placement:
        placement = self._placements.get((routine, segment.addresses))
        if not placement or not placement.scratch.items() <= scratch.items():
            placement = self._placements[routine, segment.addresses] = routine.place(self._places(blueprint, segment))
        return placement


class _HeldScratch:
    """What the segments so far have left in scratch, such as the rope table that every layer needs."""

    def __init__(self, segments: Segments) -> None:
        self._first_writer = functools.cache(segments.first_writer)
        self._held: dict[Memory, tuple[Hashable, list[tuple[int, int]]]] = {}

    def skipped(self, part: OnGpu, segment: Segment) -> list[int]:
        skipped = []
        for launch, scratch, recipe, inputs in part.shared:
            ranges = [(at := segment.addresses[region] + offset, at + extent) for region, offset, extent in inputs]
            same = self._held.get(scratch) == (recipe, ranges)
            if same and all(self._first_writer(*one) >= segment.nodes.stop for one in ranges):
                skipped.append(launch)
            self._held[scratch] = recipe, ranges
        for scratch in part.overwrites & self._held.keys():
            del self._held[scratch]
        return skipped
