"""Fusion goes by data flow, and never moves a node past one that uses the same memory."""

from collections import Counter
from dataclasses import replace

import pytest

import ggml_gpu as gg
from ggml_gpu.cases.case import Case
from ggml_gpu.cases.cpus import on_cpu
from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.core.compare import compare
from ggml_gpu.core.graph import Graph
from ggml_gpu.core.tensor import graph_of
from tests.graphs import dispatches, program_of

pytestmark = pytest.mark.shaders


def weight(g, inputs, rows=256):
    return g.tensor(inputs.matrix("q4_k", rows, 256), "q4_k", weight=True)


def feed_forward(g, inputs):
    x = g.tensor(inputs.floats(1, 256))
    normed = g.mul(g.rms_norm(x, 1e-5), g.tensor(inputs.floats(256)))
    gated = g.swiglu_split(g.mul_mat(weight(g, inputs), normed), g.mul_mat(weight(g, inputs), normed))
    return g.add(g.mul_mat(weight(g, inputs), gated), x)


def gain_made_after_the_norm(g, inputs):
    normed = g.rms_norm(g.tensor(inputs.floats(1, 256)), 1e-5)
    return g.mul_mat(weight(g, inputs), g.mul(normed, g.sqr(g.tensor(inputs.floats(256)))))


def addend_made_after_the_product(g, inputs):
    product = g.mul_mat(weight(g, inputs), g.tensor(inputs.floats(1, 256)))
    return g.add(product, g.sqr(g.tensor(inputs.floats(256))))


def two_families_at_once(g, inputs):
    """The second pair of siblings comes while the first pair's results are still needed."""
    x, y = (g.tensor(inputs.floats(1, 256)) for _ in range(2))
    a, b, c, d = (g.mul_mat(weight(g, inputs), operand) for operand in (x, y, x, y))
    return g.sub(g.mul(a, b), g.mul(c, d))


def quantized_for_two_tiled_products(g, inputs):
    x = g.tensor(inputs.floats(16, 256))
    return g.mul(g.mul_mat(weight(g, inputs), x), g.mul_mat(weight(g, inputs), x))


def kernels(graph, target):
    return Counter(dispatch.shader.rpartition("/")[2] for dispatch in dispatches(graph, target))


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (feed_forward, {"quantize_q8_k": 2, "mul_mat_vec_superblocks": 3}),
        (gain_made_after_the_norm, {"elementwise": 1, "quantize_q8_k": 1, "mul_mat_vec_superblocks": 1}),
        (addend_made_after_the_product, {"elementwise": 2, "quantize_q8_k": 1, "mul_mat_vec_superblocks": 1}),
        (two_families_at_once, {"elementwise": 3, "quantize_q8_k": 2, "mul_mat_vec_superblocks": 4}),
        (
            quantized_for_two_tiled_products,
            {"elementwise": 1, "quantize_q8_k": 1, "block_unpack": 2, "block_tiled": 2, "block_repair": 2},
        ),
    ],
)
def test_what_is_fused_keeps_the_cpus_bits(build, expected, executor, assert_exact):
    case = Case("fusion", build.__name__, build)
    assert kernels(graph_of(case.gpu_graph(executor).work.pending()), executor.target) == expected
    assert_exact(case)


def test_a_norm_stays_before_a_node_that_takes_its_operands_memory(executor):
    case = Case("fusion", "overwritten", gain_made_after_the_norm)
    result = case.gpu_graph(executor)
    graph = graph_of(result.work.pending())
    norm, gain, mul, product = graph.nodes
    reused = replace(gain.out, memory=norm.source(0).memory)  # as ggml's allocator would, once the norm has run
    nodes = [norm, replace(gain, out=reused), replace(mul, sources=(mul.source(0), reused)), product]
    assert kernels(Graph(nodes, graph.readers), executor.target)["rms_norm"] == 1
    program_of(executor, Graph(nodes, graph.readers)).submit()
    assert not compare(on_cpu(case), gg.Tensor(executor, result.view, 1).numpy()).differing


def test_an_addition_stays_after_a_node_that_reads_its_results_memory(executor):
    inputs = Inputs("hoisted")
    x, bias, other = (executor.tensor(inputs.floats(1, 256)) for _ in range(3))
    product = gg.mul_mat(executor.tensor(inputs.matrix("q8_0", 256, 256), "q8_0"), x)
    nodes = [product.work.node, gg.sqr(other).work.node, gg.add(product, bias).work.node]
    assert kernels(Graph(nodes, {0: [(2, 0)]}), executor.target)["elementwise"] == 1
    nodes[2] = replace(nodes[2], out=other.view)
    assert kernels(Graph(nodes, {0: [(2, 0)]}), executor.target)["elementwise"] == 2
