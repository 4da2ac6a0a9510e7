"""Graphs made with ggml's own API, whose layers look alike and are not."""

import pytest

from ggml_gpu.backend.registration import Options
from ggml_gpu.cases.case import Case
from ggml_gpu.cases.cpus import on_cpu
from ggml_gpu.core.compare import compare
from ggml_gpu.hosts.llama.host import llama_backend
from tools.conformance.on_backend import OnBackend


def layers(g, inputs, positions, bases):
    """Each layer adds its rope to the residual stream, and so is a subgraph."""
    x = g.tensor(inputs.floats(3, 2, 32))
    for position, base in zip(positions, bases, strict=True):
        x = g.add(g.rope_ext(x, position(), None, 32, "neox", 0, base, 1.0, 0.0, 1.0, 0.0, 0.0), x)
    return x


def alike(g, inputs):
    position = g.tensor(inputs.integers(900, 3))
    return layers(g, inputs, [lambda: position] * 4, [1e4] * 4)


def other_bases(g, inputs):
    position = g.tensor(inputs.integers(900, 3))
    return layers(g, inputs, [lambda: position] * 4, [1e4, 1e4, 1e6, 1e4])


def other_positions(g, inputs):
    one, other = (g.tensor(inputs.integers(900, 3)) for _ in range(2))
    return layers(g, inputs, [lambda: one, lambda: one, lambda: other, lambda: one], [1e4] * 4)


def positions_that_are_overwritten(g, inputs):
    one, other = (g.tensor(inputs.integers(900, 3)) for _ in range(2))
    return layers(g, inputs, [lambda: one, lambda: one, lambda: g.cpy(other, one), lambda: one], [1e4] * 4)


@pytest.mark.parametrize(
    ("build", "tables"), [(alike, 1), (other_bases, 3), (other_positions, 3), (positions_that_are_overwritten, 3)]
)
def test_a_rope_table_serves_only_the_layers_that_it_is_right_for(build, tables, gpu):
    case, backend = Case("subgraphs", build.__name__, build), llama_backend(Options("avx2"))
    before = gpu.dispatched["ops/rope/table"]
    with OnBackend(backend, case.threads, case.repack) as ours:
        got = ours.read(case.graph(ours))
    assert not compare(on_cpu(case), got).differing
    assert gpu.dispatched["ops/rope/table"] - before == tables
