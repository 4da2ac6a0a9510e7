"""Hyper-connections, sparse attention and linear algebra: the adapter's limits, bad arguments and refusals."""

import numpy as np
import pytest

import ggml_gpu as gg
from ggml_gpu.cases.families import architectures as cases


@pytest.mark.parametrize(
    ("case", "binding_size"),
    [
        (cases.hyper_pre(gated=True), 5632),
        (cases.hyper_post(mixed=True), 2048),
        (cases.hyper_comb(20, 1e-6), 2048),
        (cases.picked_mask("f16", "score", "blocks", "extra"), 2560),
        (cases.indexer("q4_0", 128, 13), 16384),
        (cases.triangular(43, 5), 8192),
        (cases.outer("f32", 127, 7), 4096),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_operands_larger_than_a_binding(case, binding_size, small_executor, assert_exact):
    assert_exact(case, gpu=small_executor(binding_size).gpu)


@pytest.mark.parametrize(
    ("op", "shapes", "error", "message"),
    [
        (gg.dsv4_hc_pre, [(3, 4, 8), (3, 5)], gg.ArgumentError, "weights must have"),
        (gg.dsv4_hc_post, [(3, 8), (3, 4, 8), (3, 4), (2, 4, 4)], gg.ArgumentError, "comb must have"),
        (lambda *x: gg.dsv4_hc_comb(*x, 0.0, 1), [(3, 24), (2,), (24,)], gg.ArgumentError, "scale must have"),
        (lambda *x: gg.dsv4_hc_comb(*x, 0.0, 0), [(3, 24), (3,), (24,)], gg.ArgumentError, "iterate"),
        (gg.top_k_mask, [(2, 9), (3, 4)], gg.ArgumentError, "do not repeat"),
        (gg.top_k_mask, [(3, 9), (3, 4)], gg.UnsupportedError, "i32"),
        (gg.lightning_indexer, [(3, 2, 8), (5, 1, 8), (3, 2), (3, 4)], gg.ArgumentError, "mask must have"),
        (gg.lightning_indexer, [(3, 2, 8), (5, 1, 8), (3, 2), (3, 5)], gg.UnsupportedError, "f16"),
        (gg.solve_tri, [(4, 4), (5, 4)], gg.ArgumentError, "a must have"),
        (lambda a, b: gg.solve_tri(a, b, lower=False), [(4, 4), (4, 4)], gg.ArgumentError, "lower=True"),
        (gg.out_prod, [(4, 3), (5, 3)], gg.ArgumentError, "do not match"),
    ],
)
def test_bad_operands(executor, op, shapes, error, message):
    with pytest.raises(error, match=message):
        op(*(executor.tensor(np.ones(shape, "f4")) for shape in shapes))
