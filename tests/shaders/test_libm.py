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


# From glibc 2.41: the inputs whose results a double cannot round.
HARD = {
    "erff": {"0x1.81d5acp-13": "0x1.b35e28p-13", "-0x1.81d5acp-13": "-0x1.b35e28p-13"},
    "log1pf": {
        "0x1.800006p-21": "0x1.7ffffep-21",
        "0x1.200036p-17": "0x1.1fffe6p-17",
        "-0x1.7ffffap-21": "-0x1.800002p-21",
        "-0x1.1fffcap-17": "-0x1.20001ap-17",
        "-0x1.1d9188p-9": "-0x1.1de14ap-9",
        "0x1.0f1fd6p+3": "0x1.1fcbcep+1",
        "0x1.b121a6p+76": "0x1.a9a3f2p+5",
        "0x1.6351d8p+95": "0x1.08b512p+6",
    },
}


@pytest.mark.parametrize("name", HARD)
def test_the_hardest_inputs_are_correctly_rounded(executor, monkeypatch, name):
    class Function(Formula):
        file = f"libm/glibc2.41/{name}"

        def call(self, x, in_tail):
            return f"libm_{name}({x})"

    monkeypatch.setitem(FORMULAS, "abs", Function(name))
    x, expected = np.array([[*map(float.fromhex, pair)] for pair in HARD[name].items()], np.float32).T
    assert compare(expected, gg.abs(executor.tensor(x)).numpy()).first is None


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
