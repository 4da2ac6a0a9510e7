"""The graphs that a program leaves to the CPU. The GPU computes the nodes that this CPU would give other bits."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ggml_gpu.api.executor import Executor
from ggml_gpu.backend.cpu_weights import CpuWeights
from ggml_gpu.backend.fallback import compute_on_gpu
from ggml_gpu.backend.recent import Recent
from ggml_gpu.backend.tally import Tally
from ggml_gpu.backend.tensors import is_work, label_of, op_of, read_node
from ggml_gpu.backend.threads import Threads
from ggml_gpu.backend.work_buffer import require_settled_batches
from ggml_gpu.bridge.ggml.abi import Pointer, ffi
from ggml_gpu.bridge.ggml.library import INPUT, WEIGHTS
from ggml_gpu.cases.cpus import Cpu
from ggml_gpu.core.errors import UnsupportedError
from ggml_gpu.core.graph import Node
from ggml_gpu.ops.base import refusal
from ggml_gpu.ops.target import Target
from ggml_gpu.plan.reach import disagreements, feels_threads

_KEPT_SPLITS = 1024  # a graph may have one for each layer
_KEPT_SHAPES = 4096


class _Split(NamedTuple):
    tally: Tally
    for_gpu: dict[int, Node]  # by index
    target: Target


class CpuGraphs:
    def __init__(self, executor: Executor, cpu: Cpu, weights: CpuWeights, check: bool) -> None:
        self._executor, self._library, self._weights, self._check = executor, cpu.backend.library, weights, check
        self._cpu = cpu.backend
        self._splits: Recent[_Split] = Recent()
        self._causes: Recent[list[str]] = Recent()

    def compute(self, cgraph: Pointer, threads: Threads, granted: int, on_cpu: Callable[[Pointer], bool]) -> Tally:
        """`granted` is how many of the threads the CPU gets. `on_cpu` says whether to go on."""
        key = cgraph.uid, threads, granted
        if not (split := cgraph.uid and self._splits.get(key)):
            with self._executor.gpu.lock:
                split = self._splits[key] = self._split(cgraph, threads, granted)
                self._splits.trim(_KEPT_SPLITS)
                self._causes.trim(_KEPT_SHAPES)
        start = 0
        for index, node in split.for_gpu.items():
            if start < index and not on_cpu(_part(cgraph, start, index)):
                return Tally()
            compute_on_gpu(self._executor, cgraph.nodes[index], node, split.target)
            start = index + 1
        return split.tally if on_cpu(_part(cgraph, start, cgraph.n_nodes) if start else cgraph) else Tally()

    def _split(self, cgraph: Pointer, threads: Threads, granted: int) -> _Split:
        target = replace(
            self._executor.target, threads=threads.working, withheld=threads.withheld, numa=self._cpu.is_numa
        )
        is_equal = self._weights.actual == target.profile and threads.working == granted
        tally, for_gpu = Tally(), {}
        for index in range(cgraph.n_nodes):
            tensor = cgraph.nodes[index]
            if not is_work(op := op_of(tensor, self._library), tensor.flags, tensor.ne):
                continue
            if not is_equal and (node := self._for_gpu(tensor, target, granted)):
                for_gpu[index] = node
                tally.on_gpu[op] += 1
            elif op == "get_rows" and _looks_up_input(tensor):
                tally.lookups += 1
            else:
                tally.on_host[op] += 1
        require_settled_batches(cgraph, tally.on_gpu + tally.on_host, self._library, target, is_equal)
        return _Split(tally, for_gpu, target)

    def _for_gpu(self, tensor: Pointer, target: Target, granted: int) -> Node | None:
        weights, first = self._weights, tensor.src[0]
        node = read_node(tensor, self._library, weights.is_held(first))
        views = (view and (view.type, view.ne, view.nb) for view in (node.out, *node.sources))
        threads = target.threads, target.withheld, granted
        key: Hashable = node.op, node.params, *views, weights.is_held(first), threads
        causes = self._causes.fetch(key, partial(self._unlike, target, granted), node)
        if not causes and not weights.is_marked(first):
            return None
        unlike = f"this machine's CPU would not give it the bits of profile {target.profile.name}"
        unlike += f", as it differs in {'; '.join(causes)}" * bool(causes)
        if self._check:
            raise UnsupportedError(f"cannot check {label_of(tensor)!r}: {unlike}")
        if refused := refusal(node, target):
            raise UnsupportedError(f"cannot compute {label_of(tensor)!r}: {refused}; and {unlike}")
        if weights.is_held(first) and not weights.is_marked(first):
            raise UnsupportedError(f"cannot compute {label_of(tensor)!r}: {unlike}; put its layer on the GPU")
        return node

    def _unlike(self, target: Target, granted: int, node: Node) -> list[str]:
        lacks_threads = feels_threads([node], target, granted)
        threads = [f"its threads ({granted}, not {target.threads})"] * lacks_threads
        return disagreements([node], target, self._weights.actual) + threads


def _looks_up_input(tensor: Pointer) -> bool:
    table, rows = tensor.src[0], tensor.src[1].view_src or tensor.src[1]
    return bool(table.buffer and table.buffer.usage == WEIGHTS and rows.flags & INPUT)


def _part(cgraph: Pointer, start: int, stop: int) -> Pointer:
    part = ffi.new("cgraph *", cgraph[0])
    part.nodes, part.n_nodes, part.size, part.uid = cgraph.nodes + start, stop - start, 0, 0
    return part
