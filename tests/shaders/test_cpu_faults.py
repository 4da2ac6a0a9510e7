"""Products that make the CPU abort or go wrong."""

import numpy as np
import pytest

import ggml_gpu as gg
from ggml_gpu.api.executor import Executor
from ggml_gpu.bridge.ggml.oracle_2023 import Oracle2023
from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.core.compare import compare


@pytest.mark.parametrize("m", [2, 31, 45])
def test_last_transposed_f16_rows_get_the_step_of_the_others(executor, m):
    """The CPU aborts unless the rows are a multiple of 32, so it is given more, which cannot affect these."""
    inputs = Inputs("ragged", "heavy")
    padded, x = inputs.matrix("f16", 77, 64), inputs.floats(3, 77)
    with Oracle2023(executor.threads) as cpu:
        expected = cpu.read(cpu.mul_mat(cpu.transpose(cpu.tensor(padded)), cpu.tensor(x))).reshape(3, 64)[:, :m]
    got = gg.mul_mat(gg.transpose(executor.tensor(padded[:, :m])), executor.tensor(x)).numpy()
    assert compare(expected, got).first is None


@pytest.mark.parametrize(
    ("multiply", "message"),
    [
        (lambda w, x: gg.mul_mat(gg.view_2d(w, 64, 8, w.nb[1], w.nb[1]), x), "whole groups of 8 rows"),
        (lambda w, x: gg.mul_mat(w, gg.reshape_4d(x, 64, 4, 4, 4)), "four dimensions"),
        (lambda w, x: gg.mul_mat(w, gg.view_2d(x, 64, 4, 512, 0)), "misreads gapped rows"),
        (lambda w, x: gg.mul_mat(x, gg.transpose(x)), "call cont first"),
        (lambda w, x: gg.mul_mat(x, w), "second operand must be"),
        (lambda w, x: gg.mul_mat(gg.transpose(x), gg.reshape_3d(x, 64, 32, 2)), "does not broadcast"),
    ],
)
def test_refusal(executor, multiply, message):
    weight = executor.tensor(Inputs("refusal").matrix("q4_0", 16, 64), "q4_0", weight=True)
    with pytest.raises(gg.UnsupportedError, match=message):
        multiply(weight, executor.tensor(np.ones((64, 64), "f4")))


@pytest.mark.parametrize(
    ("k", "multiply", "message"),
    [
        (64, lambda w, x: gg.mul_mat(w, gg.reshape_3d(x, 64, 16, 2)), "reads past its end for a second batch"),
        (64, lambda w, x: gg.mul_mat(gg.view_2d(w, 64, 32, w.nb[1], 32 * w.nb[1]), x), "cannot take this view"),
        (64, lambda w, x: gg.mul_mat(w, gg.view_2d(x, 64, 4, 512, 0)), "only contiguous f32"),
        (32, gg.mul_mat, "memory that it never set"),
    ],
)
def test_refusal_under_amx(gpu, arithmetic, k, multiply, message):
    def product(repack):
        executor = Executor(gpu, arithmetic, "avx512+amx", 4, repack)
        weight = executor.tensor(Inputs("refusal").matrix("q8_0", 64, k), "q8_0", weight=True)
        return multiply(weight, executor.tensor(np.ones((32, k), "f4")))

    with pytest.raises(gg.UnsupportedError, match=f"{message}.*--no-repack"):
        product(repack=True)
    assert product(repack=False).numpy().any()
