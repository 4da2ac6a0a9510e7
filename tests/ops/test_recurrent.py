"""The ops of recurrent models: the adapter's limits, bad arguments and refusals."""

import numpy as np
import pytest

import ggml_gpu as gg
from ggml_gpu.cases.families.recurrences import conv, delta_net


def ones(executor, *shapes):
    return [executor.tensor(np.ones(shape, "f4")) for shape in shapes]


def scan_from(executor, id):
    states = executor.tensor(np.arange(3 * 2 * 16, dtype="f4").reshape(3, 2, 1, 16))
    operands = ones(executor, (1, 1, 2, 1), (1, 1, 2), (2, 16), (1, 1, 1, 16), (1, 1, 1, 16))
    return gg.ssm_scan(states, *operands, executor.tensor(np.array([id], "i4"))).tobytes()


def test_convolution_larger_than_a_binding(small_executor, assert_exact):
    assert_exact(conv(31, 11), gpu=small_executor(binding_size=3072).gpu)


def test_state_larger_than_a_binding_is_refused(small_executor, arithmetic):
    with pytest.raises(gg.UnsupportedError, match="larger than this adapter's limit"):
        delta_net(77, 1).gpu_graph(small_executor())


def test_scan_from_a_missing_state_starts_from_the_last(executor):
    assert scan_from(executor, -1) == scan_from(executor, 1 << 30) == scan_from(executor, 2) != scan_from(executor, 1)


@pytest.mark.parametrize(
    ("op", "shapes", "error", "message"),
    [
        (gg.ssm_conv, [(5, 9), (6, 4)], gg.ArgumentError, "c must have"),
        (gg.ssm_conv, [(5, 2), (5, 4)], gg.ArgumentError, "too short"),
        (gg.gated_delta_net, [(2, 3, 8)] * 3 + [(2, 3, 1)] * 2 + [(2, 8, 8)], gg.ArgumentError, "state must have"),
        (gg.rwkv_wkv6, [(3, 1, 8)] * 3 + [(1, 8), (3, 1, 8), (2, 64)], gg.UnsupportedError, "evenly"),
        (gg.rwkv_wkv6, [(3, 1, 8)] * 3 + [(1, 8), (3, 1, 8), (1, 63)], gg.ArgumentError, "64 elements"),
        (gg.rwkv_wkv7, [(1, 1, 16)] * 6 + [(1, 256)], gg.UnsupportedError, "multiple of 32"),
    ],
)
def test_bad_operands(executor, op, shapes, error, message):
    with pytest.raises(error, match=message):
        op(*ones(executor, *shapes))
