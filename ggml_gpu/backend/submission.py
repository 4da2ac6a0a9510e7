"""Submitting a graph's plan, with the writes that come before it and the read that comes after."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ggml_gpu.backend.tally import Tally
from ggml_gpu.core.view import Memory, View
from ggml_gpu.runtime import native, transfer
from ggml_gpu.runtime.gpu import Gpu
from ggml_gpu.runtime.program import Commands, Program
from ggml_gpu.runtime.staging import StagedWrites, Write

_HEAD_SHARE = 12  # one in this many of a program's launches is submitted ahead of the rest
_EARLY_READ = 4 << 20  # a last result up to this size is fetched with its graph, before ggml asks


class _Recorded(NamedTuple):
    writes: list[Write]
    head: Commands
    body: Commands


@dataclass
class GraphPlan:
    parts: list[Program | Callable[[], object]]  # a function is a node in which the CPU has a part
    tally: Tally
    memories: set[Memory]  # of ggml's buffers that it uses
    result: View | None  # the last node's
    silent: bool  # whether the graph has no output
    submissions: int = 0
    recorded: _Recorded | None = None  # for the next one


class Queue:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._readback = transfer.Readback(gpu, _EARLY_READ)
        self._staged = StagedWrites(gpu)
        self._fetched: tuple[View, memoryview] | None = None

    def compute(self, plan: GraphPlan, meanwhile: Callable[[], object]) -> None:
        """Returns when the GPU has finished, so that its failure is this graph's.

        A graph with no output is left running, so that a long prompt's next ubatch is planned meanwhile.
        `meanwhile` is called while the GPU works.
        """
        with self._gpu.lock, native.gpu_errors("computing"):
            self._fetched = None
            result = plan.result if plan.result and plan.result.extent <= _EARLY_READ else None
            match plan.parts:
                case [Program() as program] if not self._gpu.stopwatch and not plan.silent:
                    self._overlapped(plan, program, result, meanwhile)
                case _:
                    self._staged.flush()
                    for part in plan.parts:
                        part.submit() if isinstance(part, Program) else part()
                    self._finish(result)
                    meanwhile()
            if result:
                self._fetched = result, self._readback.finish()
            elif not plan.silent:
                self._gpu.wait()

    def _overlapped(
        self, plan: GraphPlan, program: Program, result: View | None, meanwhile: Callable[[], object]
    ) -> None:
        """Keeps the host's work off a token's critical path. A short head starts the GPU while wgpu takes in the body.
        The next token is recorded during the body, and wgpu tidies up after it during the last launch."""
        staged, writes, cut = self._staged, self._staged.writes, len(program) // _HEAD_SHARE
        head, body, last = slice(cut), slice(cut, -1), slice(-1, None)
        recorded, plan.recorded = plan.recorded, None
        if recorded and recorded.writes != writes:
            recorded = None
        commands = recorded.head if recorded else program.record(head, staged.copies(writes))
        staged.unmap()
        program.submit(commands)
        most = self._gpu.submit(recorded.body if recorded else program.record(body))
        self._finish(result, program.record(last))
        plan.submissions += 1
        if plan.submissions > 1:  # a graph that has come twice will come again, with inputs in the same places
            plan.recorded = _Recorded(writes, program.record(head, staged.copies(writes)), program.record(body))
        del recorded, commands
        meanwhile()
        staged.map(most)

    def _finish(self, result: View | None, *commands: Commands) -> None:
        """Submits the last commands, with the copy of the result."""
        if result:
            commands += (self._readback.copy(result.memory, result.offset, result.extent),)
        self._gpu.submit(*commands)

    def read(self, memory: Memory, start: int, target: memoryview) -> None:
        with self._gpu.lock:
            if self._fetched and self._fetched[0].memory is memory:
                view, data = self._fetched
                if view.offset <= start and start + len(target) <= view.offset + len(data):
                    target[:] = data[start - view.offset :][: len(target)]
                    return
            self._staged.flush()
            transfer.read(self._gpu, memory, start, target)

    def write(self, memory: Memory, start: int, data: memoryview) -> None:
        with self._gpu.lock:
            self._fetched = None
            if not self._staged.take(memory, start, data):
                self._staged.flush()
                transfer.write(self._gpu, memory, start, data)

    def fill(self, memory: Memory, start: int, size: int, value: int) -> None:
        with self._gpu.lock:
            self._fetched = None
            self._staged.flush()
            transfer.fill(self._gpu, memory, start, size, value)

    def forget(self, memory: Memory) -> None:
        """Lets go of a freed buffer."""
        self._fetched = None
        self._staged.discard(memory)
