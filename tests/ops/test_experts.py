"""mul_mat_id: operands past the adapter's limits, ids out of range, and refusals."""

import numpy as np
import pytest

import ggml_gpu as gg
from ggml_gpu.cases.case import Case
from ggml_gpu.cases.cpus import on_cpu
from ggml_gpu.cases.families.experts import mixture
from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.core.compare import compare


@pytest.mark.parametrize(
    ("case", "binding_size"),
    [
        (mixture("q4_k", 7, b_rows=4, m=40), 16384),
        (mixture("q4_k", 45, m=40), 16384),
        (mixture("q4_k", 45, m=136, weight=True), 1 << 17),
        (mixture("f16", 7, m=200), 8192),
        (mixture("f16", 45, m=200), 1 << 17),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_experts_larger_than_a_binding_and_a_buffer(case, binding_size, small_executor, assert_exact):
    assert_exact(case, gpu=small_executor(binding_size, 2 * binding_size).gpu)


@pytest.mark.parametrize("tokens", [2, 40])
def test_an_id_out_of_range_gives_zeros(executor, tokens):
    experts = executor.tensor(np.arange(1, 4, dtype="f2")[:, None, None] * np.ones((3, 5, 8), "f2"))
    ids = executor.tensor(np.tile(np.array([3, 2, -7, 2**31 - 1, 0], "i4"), (tokens, 1)))
    got = gg.mul_mat_id(experts, executor.tensor(np.ones((tokens, 1, 8), "f4")), ids).numpy()
    assert got.tobytes() == np.broadcast_to(np.array([0, 24, 0, 0, 8], "f4")[:, None], (tokens, 5, 5)).tobytes()


@pytest.mark.parametrize(
    ("b_shape", "ids_dtype", "error", "message"),
    [
        ((3, 1, 9), "i4", gg.ArgumentError, "b must have"),
        ((2, 1, 8), "i4", gg.ArgumentError, "b must have"),
        ((3, 3, 8), "i4", gg.ArgumentError, "cannot serve"),
        ((3, 1, 8), "f4", gg.UnsupportedError, "i32"),
    ],
)
def test_bad_operands(executor, b_shape, ids_dtype, error, message):
    operands = np.ones((4, 5, 8), "f4"), np.ones(b_shape, "f4"), np.zeros((3, 2), ids_dtype)
    with pytest.raises(error, match=message):
        gg.mul_mat_id(*map(executor.tensor, operands))


def test_part_of_a_repacked_expert_is_refused(executor):
    weight = executor.tensor(Inputs("experts").matrix("q4_0", 2, 16, 32), "q4_0", weight=True)
    part = gg.view_3d(weight, 32, 4, 2, 18, 16 * 18, 0)
    with pytest.raises(gg.UnsupportedError, match="whole experts"):
        gg.mul_mat_id(part, executor.tensor(np.ones((1, 1, 32), "f4")), executor.tensor(np.zeros((1, 1), "i4")))


@pytest.mark.parametrize("tokens", [3, 40])
def test_a_token_that_names_a_repacked_expert_twice_gets_its_row_twice(executor, tokens):
    """The CPU overruns a table then, so it is asked for each expert once."""

    def chosen(times):
        def build(g, inputs):
            experts = g.tensor(inputs.matrix("q4_0", 3, 16, 64), "q4_0", weight=True)
            b, ids = g.tensor(inputs.floats(tokens, 1, 64)), inputs.integers(2, tokens, 1)
            return g.mul_mat_id(experts, b, g.tensor(np.repeat(ids, times, 1)))

        return Case("experts", "twice", build)

    expected = np.repeat(on_cpu(chosen(1)).reshape(tokens, 1, 16), 2, 1)
    assert not compare(expected, chosen(2).on_gpu(executor)).differing
