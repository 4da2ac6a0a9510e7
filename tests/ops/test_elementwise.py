"""What the element-wise cases cannot show: refusals, integers, in-place nodes and small bindings."""

from dataclasses import replace

import numpy as np
import pytest

import ggml_gpu as gg
from ggml_gpu.cases.case import Case
from ggml_gpu.cases.catalog import families
from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.core.compare import compare
from ggml_gpu.core.graph import Graph, Node
from ggml_gpu.ops import base
from ggml_gpu.ops.elementwise.formulas import FORMULAS
from tests.graphs import program_of


def ones(executor, *shape, dtype="float32"):
    return executor.tensor(np.ones(shape, dtype))


def assert_same(expected, tensor):
    assert compare(expected, tensor.numpy()).first is None


def test_every_formula_has_cases():
    assert {case.group for case in families()["elementwise"]} == set(FORMULAS)


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32"])
@pytest.mark.parametrize(("length", "divisors"), [(64, 64), (64, 1), (63, 63)])
def test_integers_divide_toward_zero_and_wrap(executor, dtype, length, divisors):
    inputs, limits = Inputs("integers"), np.iinfo(dtype)
    a = inputs.bytes(64, length * limits.bits // 8).view(dtype).copy()
    b = inputs.bytes(64, divisors * limits.bits // 8).view(dtype) >> inputs.integers(limits.bits, 64, divisors)
    edges = [limits.min, limits.max, -1, 0, 1, 2, -7]
    a[:7, :7], b[:7] = edges, np.array(edges)[:, None]
    with np.errstate(all="ignore"):
        expected = np.where(b == 0, 0, np.trunc(a / b.astype(float))).astype(np.int64).astype(dtype)
    assert_same(expected, gg.div(executor.tensor(a), executor.tensor(b.astype(dtype))))


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("columns", [slice(8, 24), slice(3, 10)], ids=["aligned", "ragged"])
def test_an_op_in_place_writes_only_its_view(executor, dtype, columns):
    inputs = Inputs("in place")
    a, b = inputs.floats(5, 32, dtype=dtype), inputs.floats(columns.stop - columns.start, dtype=dtype)
    whole = executor.tensor(a)
    part = whole.view.slice(0, columns.start, columns.stop)
    program_of(executor, Graph([Node("mul", part, (part, executor.tensor(b).view))])).submit()
    a[:, columns] *= b
    assert_same(a, whole)


@pytest.mark.parametrize(
    "build",
    [
        lambda g, i: g.div(g.tensor(i.floats(3, 40, 96)), g.tensor(i.floats(3, 5, 32))),
        lambda g, i: g.div(g.tensor(i.floats(7001, dtype="float16")), g.tensor(i.floats(7001))),
        lambda g, i: g.swiglu(g.tensor(i.floats(3, 2 * 3005))),
    ],
    ids=["repeated", "one long row", "rows with a tail"],
)
def test_operands_larger_than_a_binding(small_executor, assert_exact, build):
    assert_exact(Case("elementwise", "in pieces", build), gpu=small_executor().gpu)


@pytest.mark.parametrize(("dtype", "width"), [("float32", 4), ("float16", 8)])
def test_contiguous_operands_are_one_row_of_wide_loads(executor, dtype, width):
    a = ones(executor, 3, 5, 7, 8, dtype=dtype)
    for b in (a, ones(executor, 1, dtype=dtype)):
        (dispatch,) = base.plan(gg.div(a, b).work.node, executor.target)
        assert dispatch.variant.width == width
        assert {view.ne for view in dispatch.views.values()} == {(840, 1, 1, 1)}


def test_an_empty_tensor_gives_an_empty_result(executor):
    assert gg.add(ones(executor, 0, 4), ones(executor, 4)).numpy().shape == (0, 4)
    assert gg.swiglu(ones(executor, 3, 1)).numpy().shape == (3, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: gg.add(ones(d, 2, 6), ones(d, 4)), "cannot be repeated"),
        (lambda d: gg.mul(ones(d, 4), ones(d, 2, 4)), "cannot be repeated"),
        (lambda d: gg.sub(ones(d, 4), ones(d, 0)), "cannot be repeated"),
        (lambda d: gg.div(ones(d, 4), 2.0), "takes tensors"),
        (lambda d: gg.relu(np.ones(4)), "takes tensors"),
        (lambda d: gg.swiglu_split(ones(d, 4), None), "takes tensors"),
        (lambda d: gg.geglu_split(ones(d, 4), ones(d, 2)), "differ"),
        (lambda d: gg.scale(ones(d, 4), "2"), "takes numbers"),
        (lambda d: gg.add_cast(ones(d, 4), ones(d, 4), "f33"), "unknown tensor type"),
    ],
)
def test_bad_arguments(executor, call, message):
    with pytest.raises(gg.ArgumentError, match=message):
        call(executor)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: gg.add(ones(d, 4), ones(d, 4, dtype="float16")), "no such op"),
        (lambda d: gg.swiglu_split(ones(d, 4, dtype="float16"), ones(d, 4)), "no such op"),
        (lambda d: gg.add(ones(d, 4, dtype="int32"), ones(d, 4, dtype="int32")), "must be one of"),
        (lambda d: gg.div(ones(d, 4, dtype="int32"), ones(d, 4, dtype="int8")), "of one type"),
        (lambda d: gg.swiglu(d.tensor(np.zeros(68, np.uint8), "q8_0")), "must be one of"),
        (lambda d: gg.silu(gg.transpose(ones(d, 4, 4))), "adjacent"),
        (lambda d: gg.add(gg.transpose(ones(d, 4, 4)), ones(d, 4)), "adjacent"),
        (lambda d: gg.swiglu(gg.permute(ones(d, 2, 3, 4), 0, 2, 1, 3)), "evenly spaced"),
    ],
)
def test_what_the_cpu_cannot_do_is_refused(executor, call, message):
    with pytest.raises(gg.UnsupportedError, match=message):
        call(executor)


def test_division_without_a_native_divide(executor, assert_exact):
    """The form of a GPU whose own division is not exact, which lavapipe would never choose."""
    case = next(case for case in families()["elementwise"] if case.name.startswith("avx2 div f32 div"))
    assert_exact(case, arithmetic=replace(executor.arithmetic, divide="integer"))
