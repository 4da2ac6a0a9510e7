import re

import numpy as np
import pytest

import ggml_gpu as gg
from ggml_gpu.runtime.arithmetic import INTEGER


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"profile": "neon"}, "unknown profile 'neon'"),
        ({"threads": 0}, "from 1 to 256"),
        ({"threads": 257}, "from 1 to 256"),
        ({"threads": 2.5}, "from 1 to 256"),
        ({"arithmetic": "fast"}, "'auto' or 'integer'"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(gg.ArgumentError, match=message):
        gg.Device(**settings)


@pytest.mark.shaders
def test_adapter_passes_its_check_in_the_form_that_the_probe_chose(device, arithmetic):
    assert device.arithmetic == arithmetic != INTEGER


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", ">f4"])
@pytest.mark.parametrize("shape", [(), (0,), (3,), (3, 1), (2, 1, 3, 5)])
def test_arrays_come_back_as_they_went(executor, dtype, shape):
    array = np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape).T
    back = executor.tensor(array).numpy()
    assert (back.shape, back.dtype.name, back.tolist()) == (array.shape, array.dtype.name, array.tolist())


@pytest.mark.parametrize(
    ("array", "type", "message"),
    [
        (np.zeros((1,) * 5, "f4"), None, "at most 4 dimensions"),
        (np.zeros(4, "c8"), None, "no type for complex64"),
        (np.zeros(32, "f4"), "q8_0", "uint8 rows of blocks"),
        (np.zeros(35, "u1"), "q8_0", "not whole q8_0 blocks"),
        (np.zeros(34, "u1"), "q9", "unknown tensor type 'q9'"),
    ],
)
def test_bad_arrays(executor, array, type, message):
    with pytest.raises(gg.ArgumentError, match=message):
        executor.tensor(array, type)


@pytest.mark.parametrize(("a", "b"), [((3, 8), (2, 9)), ((2, 3, 8), (3, 3, 8)), ((2, 1, 3, 8), (3, 8))])
def test_mismatched_shapes_are_named(executor, a, b):
    with pytest.raises(gg.ArgumentError, match=re.escape(f"shapes {a} and {b} do not match")):
        gg.mul_mat(executor.tensor(np.zeros(a, "f4")), executor.tensor(np.zeros(b, "f4")))


def test_operands_must_be_tensors_of_one_device(executor, small_executor):
    array = np.zeros((2, 2), "f4")
    with pytest.raises(gg.ArgumentError, match="takes tensors, not ndarray"):
        gg.mul_mat(executor.tensor(array), array)
    with pytest.raises(gg.ArgumentError, match="different devices"):
        gg.mul_mat(executor.tensor(array), small_executor().tensor(array))


@pytest.mark.parametrize(
    ("view", "message"),
    [
        (lambda a: gg.view_1d(a, 12, 4), "ends at byte 52 of a tensor that has 48"),
        (lambda a: gg.view_2d(a, 4, 3, 20, 0), "ends at byte 56"),
        (lambda a: gg.view_2d(a, 4, 2, -16, 16), "negative"),
        (lambda a: gg.view_1d(a, 1, -4), "negative"),
        (lambda a: gg.reshape_2d(a, 5, 2), "does not have the elements"),
        (lambda a: gg.reshape_1d(gg.transpose(a), 12), "not contiguous"),
        (lambda a: gg.permute(a, 0, 0, 1, 2), "in some order"),
    ],
)
def test_bad_views(executor, view, message):
    with pytest.raises(gg.ArgumentError, match=message):
        view(executor.tensor(np.zeros((3, 4), "f4")))


def test_graph_deeper_than_pythons_stack(executor):
    array = np.arange(6, dtype="f4").reshape(2, 3)
    tensor = executor.tensor(array)
    for _ in range(1101):
        tensor = gg.cont(gg.transpose(tensor))
    assert tensor.numpy().tolist() == array.T.tolist()
