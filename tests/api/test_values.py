"""What NumPy and Python make of a tensor."""

import numpy as np
import pytest

import ggml_gpu as gg
from ggml_gpu.cases.case import Case
from ggml_gpu.cases.cpus import on_cpu
from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.core.compare import compare
from ggml_gpu.core.types import BY_NAME


@pytest.mark.parametrize(
    "type", [name for name, type in BY_NAME.items() if not type.dtype and name not in ("q8_1", "q8_k")]
)
def test_an_array_has_the_values_that_ggml_expands(device, type):
    blocks = Inputs(type).matrix(type, 3, 256)
    rows = Case("values", type, lambda g, _: g.get_rows(g.tensor(blocks, type), g.tensor(np.arange(3, dtype="i4"))))
    tensor = device.tensor(blocks, type)
    values = np.asarray(tensor)
    assert (values.shape, values.dtype) == ((3, 256), np.float32) and not compare(on_cpu(rows), values).differing
    assert tensor.numpy().tobytes() == blocks.tobytes() == device.tensor(tensor, type).tobytes()


def test_a_view_and_a_profile_without_copies_are_expanded_too(device):
    values = np.arange(6, dtype="f4").reshape(2, 3)
    halves = gg.cast(device.tensor(values), "bf16")
    assert np.array_equal(gg.transpose(halves), values.T)
    assert np.array_equal(gg.Device("2023").tensor(halves.numpy(), "bf16"), values)


def test_truth_is_that_of_the_one_value(device):
    assert [bool(device.tensor(np.float32([value]))) for value in (0, -0.0, 2)] == [False, False, True]
    assert not gg.cast(device.tensor(np.float32([-0.0])), "bf16")
    with pytest.raises(gg.ArgumentError, match="neither true nor false"):
        bool(device.tensor(np.zeros(2, "f4")))


def test_pending_work_keeps_its_devices_bits_when_it_is_expanded(device):
    inputs = Inputs("pending")
    weight, x = inputs.matrix("q4_0", 64, 256), inputs.floats(5, 256)
    case = Case("values", "pending", lambda g, _: g.mul_mat(g.tensor(weight, "q4_0", weight=True), g.tensor(x)))
    product = gg.mul_mat(device.tensor(weight, "q4_0", weight=True), device.tensor(x))
    np.asarray(gg.cast(product, "bf16"))  # which computes the product too
    assert not compare(on_cpu(case), product.numpy()).differing
