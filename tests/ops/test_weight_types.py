"""What the cases cannot show about the weight types and the Hadamard hint: refusals, and tensors past one binding."""

from dataclasses import replace

import numpy as np
import pytest

import ggml_gpu as gg
from ggml_gpu.cases.case import Case
from ggml_gpu.cases.cpus import on_cpu
from ggml_gpu.cases.families.products import product
from ggml_gpu.cases.families.types import hadamard
from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.core.compare import compare
from ggml_gpu.core.errors import ArgumentError, UnsupportedError
from ggml_gpu.core.types import BY_NAME
from ggml_gpu.cpu.quants import WEIGHT_TYPES, VecDot

HINT = "src0_is_hadamard"


def matrix(executor, type, rows, length):
    return executor.tensor(Inputs(type).matrix(type, rows, length), type)


def test_every_type_that_ggml_multiplies_by_is_known():
    partners_only = {"q8_1", "q8_k"}
    assert {name for name, type in BY_NAME.items() if type.block > 1} - partners_only == set(WEIGHT_TYPES)


@pytest.mark.parametrize(("a", "b"), [("bf16", "f16"), ("q4_1", "f16"), ("q8_0", "q8_0"), ("f16", "f8_e4m3")])
def test_a_second_operand_of_another_type_is_refused(executor, a, b):
    with pytest.raises(UnsupportedError, match="second operand must be"):
        gg.mul_mat(matrix(executor, a, 4, 32), matrix(executor, b, 2, 32))


def test_integer_weights_are_refused(executor):
    with pytest.raises(UnsupportedError, match="no product for i32"):
        gg.mul_mat(executor.tensor(np.zeros((4, 32), np.int32)), matrix(executor, "f32", 2, 32))


def test_rows_that_tinyblas_misreads_are_refused(executor):
    skewed = gg.view_2d(matrix(executor, "iq4_nl", 8, 32), 32, 4, 20, 0)
    with pytest.raises(UnsupportedError, match="whole blocks apart"):
        gg.mul_mat(skewed, matrix(executor, "f32", 2, 32))


@pytest.mark.parametrize(("rows", "length", "why"), [(24, 24, "power of two"), (8, 16, "square")])
def test_the_hint_needs_the_shape_of_a_hadamard_matrix(executor, rows, length, why):
    plain = gg.mul_mat(matrix(executor, "f32", rows, length), matrix(executor, "f32", 2, length))
    with pytest.raises(UnsupportedError, match=why):
        gg.mul_mat_set_hint(plain, HINT)


def test_the_hint_leaves_its_operand_as_it_was(executor):
    a, b = matrix(executor, "f32", 16, 16), matrix(executor, "f32", 2, 16)
    plain = gg.mul_mat(a, b)
    hinted = gg.mul_mat_set_hint(plain, HINT)
    unhinted = gg.mul_mat_set_hint(hinted, "none")
    assert hinted.tobytes() != plain.tobytes() == unhinted.tobytes() == gg.mul_mat(a, b).tobytes()


def test_the_hint_takes_only_a_product_that_is_unread(executor):
    a = matrix(executor, "f32", 16, 16)
    plain, read = gg.mul_mat(a, a), gg.mul_mat(a, a)
    read.numpy()
    for wrong in (a, gg.cont(a), gg.transpose(plain), read):
        with pytest.raises(ArgumentError, match="has not been read"):
            gg.mul_mat_set_hint(wrong, HINT)
    with pytest.raises(ArgumentError, match="must be one of"):
        gg.mul_mat_set_hint(plain, "fast")


@pytest.mark.parametrize(
    "case",
    [product("mxfp4", 50, 67 * 32, 1), product("bf16", 52, 189, 7), hadamard(64, 5, 3, 7)],
    ids=lambda case: case.name,
)
def test_tensors_past_one_binding(small_executor, assert_exact, case):
    assert_exact(case, small_executor(16384 if "mxfp4" in case.name else 4096, 32768).gpu)


def test_the_cases_notice_another_order(monkeypatch, assert_exact):
    monkeypatch.setitem(WEIGHT_TYPES, "q2_0", replace(WEIGHT_TYPES["q2_0"], dot=VecDot()))
    with pytest.raises(AssertionError, match="differ"):
        assert_exact(product("q2_0", 24, 2048, 1))


@pytest.mark.shaders
@pytest.mark.parametrize("bits", [0x7FFFFFFF, 0x7FFFE000, 0x7FFF0000])
def test_a_nan_that_a_gpu_makes_is_quantized_as_the_cpus_own(executor, bits):
    """The CPU takes a NaN's code from its payload, so the two would give other finite products."""

    def with_nan(nan):
        def build(g, inputs):
            x = inputs.floats(1, 256)
            x.view("u4")[0, 7] = nan
            return g.mul_mat(g.tensor(inputs.matrix("q6_k", 8, 256), "q6_k"), g.tensor(x))

        return Case("types", "a made NaN", build)

    expected = on_cpu(with_nan(0xFFC00000))
    assert np.isfinite(expected).all() and not compare(expected, with_nan(bits).on_gpu(executor)).differing
