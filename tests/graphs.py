"""Lowering and computing graphs that a test has put together by hand."""

from ggml_gpu.plan.lower import dispatches_of, lower
from ggml_gpu.runtime.program import Program


def dispatches(graph, target):
    return dispatches_of(lower(graph, target))


def program_of(executor, graph):
    return Program.of(executor.gpu, executor.arithmetic, dispatches(graph, executor.target))
