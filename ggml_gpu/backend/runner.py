"""Running ggml's graphs: who computes each node, and keeping the plans of graphs that come again."""

from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

from ggml_gpu import ops
from ggml_gpu.api.executor import Executor
from ggml_gpu.backend import graphs, host
from ggml_gpu.backend.arenas import Arenas
from ggml_gpu.backend.cpus import Cpu
from ggml_gpu.core.compare import compare
from ggml_gpu.core.errors import Error, UnsupportedError
from ggml_gpu.core.graph import Graph, Node, Target
from ggml_gpu.core.view import Memory, View
from ggml_gpu.runtime import native, transfer
from ggml_gpu.runtime.inbox import Inbox, Write
from ggml_gpu.runtime.program import Program

_HEAD_SHARE = 12  # one in this many of a program's steps is submitted ahead of the rest
_KEPT_PLANS = 64
_EARLY_READ = 4 << 20  # a last result up to this size is fetched with its graph, before ggml asks
# Our refusals of these are of operands that make the CPU abort or misread.
_NEVER_ON_HOST = ("mul_mat", "mul_mat_id")


class DifferenceError(Error):
    """Under `--check`, a node's bits differed from the CPU's."""


class _Recorded(NamedTuple):
    writes: list[Write]
    head: Any
    body: Any


@dataclass
class _Plan:
    parts: list[Program | Callable[[], object]]
    on_gpu: Counter[str]  # nodes, by op
    on_host: Counter[str]
    result: View | None
    silent: bool
    runs: int = 0
    recorded: _Recorded | None = None  # for the next run


class Runner:
    def __init__(self, executor: Executor, cpu: Cpu, arenas: Arenas, check: bool) -> None:
        self.executor, self.cpu, self._arenas, self._check = executor, cpu, arenas, check
        self.on_gpu: Counter[str] = Counter()
        self.on_host: Counter[str] = Counter()
        self._gpu = executor.gpu
        self._plans: OrderedDict[Hashable, _Plan] = OrderedDict()
        self._readback = transfer.Readback(self._gpu, _EARLY_READ)
        self._inbox = Inbox(self._gpu)
        self._fetched: tuple[View, memoryview] | None = None

    def refusal(self, node: Node, target: Target) -> UnsupportedError | None:
        try:
            ops.check(node, target)
        except UnsupportedError as error:
            return error
        return None

    def compute(self, cgraph: Any, threads: int) -> None:
        """Returns when the GPU has finished, so that its failure is this graph's.

        A graph with no output is left running, so that a long prompt's next ubatch is planned meanwhile.
        """
        with self._gpu.lock, native.gpu_errors("computing"):
            self._fetched = None
            plan = self._plan_for(cgraph, threads)
            match plan.parts:
                case [Program() as program] if not self._gpu.stopwatch and not plan.silent:
                    self._run_overlapped(plan, program)
                case _:
                    self._inbox.flush()
                    for part in plan.parts:
                        part.run() if isinstance(part, Program) else part()
                    self._finish(plan)
            self.on_gpu.update(plan.on_gpu)
            self.on_host.update(plan.on_host)
            if plan.result:
                self._fetched = plan.result, self._readback.finish()
            elif not plan.silent:
                self._gpu.wait()

    def _run_overlapped(self, plan: _Plan, program: Program) -> None:
        """Keeps the host's work off a token's critical path. A short head starts the GPU while wgpu takes in the body.
        The next run is recorded during the body, and wgpu tidies up after it during the last step."""
        writes, steps = self._inbox.writes, len(program)
        head, body, last = slice(steps // _HEAD_SHARE), slice(steps // _HEAD_SHARE, -1), slice(-1, None)
        recorded, plan.recorded = plan.recorded, None
        if recorded and recorded.writes != writes:
            recorded = None
        commands = recorded.head if recorded else program.record(head, self._inbox.copies(writes))
        self._inbox.close()
        program.run(commands)
        most = self._gpu.submit(recorded.body if recorded else program.record(body))
        self._finish(plan, program.record(last))
        plan.runs += 1
        if plan.runs > 1:  # a graph that has come twice will come again, with inputs in the same places
            plan.recorded = _Recorded(writes, program.record(head, self._inbox.copies(writes)), program.record(body))
        del recorded, commands
        self._inbox.open(most)

    def _finish(self, plan: _Plan, *commands: Any) -> None:
        """Submits the last commands, with the copy of the result."""
        if plan.result:
            commands += (self._readback.copy(plan.result.memory, plan.result.offset, plan.result.extent),)
        self._gpu.submit(*commands)

    def read(self, memory: Memory, start: int, target: memoryview) -> None:
        with self._gpu.lock:
            if self._fetched and self._fetched[0].memory is memory:
                view, data = self._fetched
                if view.offset <= start and start + len(target) <= view.offset + len(data):
                    target[:] = data[start - view.offset :][: len(target)]
                    return
            self._inbox.flush()
            transfer.read(self._gpu, memory, start, target)

    def write(self, memory: Memory, start: int, data: memoryview) -> None:
        with self._gpu.lock:
            self._fetched = None
            if not self._inbox.take(memory, start, data):
                self._inbox.flush()
                transfer.write(self._gpu, memory, start, data)

    def fill(self, memory: Memory, start: int, size: int, value: int) -> None:
        with self._gpu.lock:
            self._fetched = None
            self._inbox.flush()
            transfer.fill(self._gpu, memory, start, size, value)

    def forget(self, memory: Memory) -> None:
        """Lets go of a freed buffer. Any plan may hold it."""
        with self._gpu.lock:
            self._plans.clear()
            self._fetched = None
            self._inbox.discard(memory)
            memory.buffers.clear()  # now, not when the collector finds the last view of it

    def _plan_for(self, cgraph: Any, threads: int) -> _Plan:
        # The scheduler numbers its graphs. It often builds the same one anew, under a new number.
        number = cgraph.uid, threads
        if cgraph.uid and number in self._plans:
            self._plans.move_to_end(number)
            return self._plans[number]
        content = graphs.identity(cgraph), threads
        plan = self._plans.get(content) or self._plan(cgraph, replace(self.executor.target, threads=threads))
        for key in (content, number) if cgraph.uid else (content,):
            self._plans[key] = plan
            self._plans.move_to_end(key)
        while len(self._plans) > _KEPT_PLANS:
            self._plans.popitem(last=False)
        return plan

    def _plan(self, cgraph: Any, target: Target) -> _Plan:
        read = graphs.Reader(self.cpu.library, self._arenas, graphs.is_remote(cgraph)).graph(cgraph)
        nodes = read.graph.nodes
        lacking = [self._needs_host(node, raw, target) for node, raw in zip(nodes, read.raw, strict=True)]
        parts: list[Program | Callable[[], object]] = []
        for by_host, run in groupby(range(len(nodes)), lacking.__getitem__):
            indices = list(run)
            if by_host or self._check:
                parts += [self._alone(nodes[index], read.raw[index], by_host, target) for index in indices]
            else:
                graph = read.graph if len(indices) == len(nodes) else Graph([nodes[index] for index in indices])
                parts.append(self.executor.program(graph, target))
        return _Plan(
            parts,
            Counter(node.op for node, by_host in zip(nodes, lacking, strict=True) if not by_host),
            Counter(node.op for node, by_host in zip(nodes, lacking, strict=True) if by_host),
            nodes[-1].out if nodes and nodes[-1].out.extent <= _EARLY_READ and not read.silent else None,
            read.silent,
        )

    def _needs_host(self, node: Node, raw: graphs.Raw, target: Target) -> bool:
        refusal = self.refusal(node, target)
        if refusal and node.op in _NEVER_ON_HOST:
            raise UnsupportedError(f"cannot compute {raw.label!r}: {refusal}")
        if refusal and not self.cpu.plays(target.profile):
            why = f"this machine's CPU would not give the bits of profile {target.profile.name}"
            raise UnsupportedError(f"cannot compute {raw.label!r}: {refusal}; and {why}")
        return refusal is not None

    def _alone(self, node: Node, raw: graphs.Raw, by_host: bool, target: Target) -> Callable[[], None]:
        out = node.out

        def run() -> None:
            expected = host.on_host(self.cpu, self._gpu, node, raw.op, target)
            if by_host:
                transfer.write(self._gpu, out.memory, out.offset, expected.data)
                return
            self.executor.program(Graph([node]), target).run()
            comparison = compare(host.elements(out, expected), host.elements(out, host.download(self._gpu, out)))
            if comparison.differing:
                operands = ", ".join(str(view) for view in node.sources if view)
                share = f"{comparison.differing:,} of {comparison.values:,} values differ"
                raise DifferenceError(f"{raw.label!r} = {node.op}({operands}): {share}; {comparison.first}")

        return run
