"""A sample of tools/sweep_libm.py, and what it leaves out."""

import itertools

import numpy as np
import pytest

import ggml_gpu as gg
from ggml_gpu.core.compare import compare
from ggml_gpu.ops.elementwise.formulas import FORMULAS, Formula
from ggml_gpu.runtime.arithmetic import INTEGER
from tools import sweep_libm


@pytest.mark.parametrize("integer", [False, True], ids=["own form", "integer form"])
@pytest.mark.parametrize("name", sweep_libm.FUNCTIONS)
def test_function_has_the_bits_of_glibc(executor, name, integer):
    arithmetic = INTEGER if integer else executor.arithmetic
    sums = sweep_libm.gpu_checksums(executor.gpu, arithmetic, name, sweep_libm.SAMPLE, sweep_libm.SAMPLE_LENGTH)
    wrong = np.flatnonzero(sums != sweep_libm.recorded(name, "sample"))
    assert not [f"from {sweep_libm.SAMPLE[run][0]:#010x}" for run in wrong]


class Power(Formula):
    """ggml has no such op, but the element-wise kernel can apply it."""

    file = "libm/powf"

    def call(self, x, y, in_tail):
        return f"libm_powf({x}, {y})"


def test_powf_has_the_special_cases_of_c(executor, monkeypatch):
    monkeypatch.setitem(FORMULAS, "mul", Power("power", "binary"))
    # Each result is exact, or far out of range, so every libm gives the same.
    bases = [0, 1, np.inf, np.nan, 4, 0.25, 2**-148]
    exponents = [0, 1, np.inf, np.nan, 0.5, 2, 3, 63.5, 64, 74.5, 2**23 + 1, 2**24, 2**31, 1e38]
    signed = [[*values, *(-float(value) for value in values)] for values in (bases, exponents)]
    x, y = np.array(list(itertools.product(*signed)), np.float32).T
    with np.errstate(all="ignore"):
        expected = np.array([a**b for a, b in zip(x.astype(float), y.astype(float), strict=True)]).astype(np.float32)
    assert compare(expected, gg.mul(executor.tensor(x), executor.tensor(y)).numpy()).first is None
