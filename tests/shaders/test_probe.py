"""The probe trusts the integer form, so here that form and the chosen one meet the CPU's own arithmetic."""

import ctypes
import ctypes.util
from dataclasses import replace

import numpy as np
import pytest

from ggml_gpu.core.compare import compare
from ggml_gpu.runtime import probe
from ggml_gpu.runtime.arithmetic import INTEGER

ROWS = probe.inputs()


def from_libm(name, type, *operands):
    function = ctypes.CDLL(ctypes.util.find_library("m"))[name]
    function.restype, function.argtypes = type, [type] * len(operands)
    return np.array(list(map(function, *(operand.tolist() for operand in operands))), type)


def full(x, bits):
    """As in probe.wgsl, like `folded`."""
    filling = np.where(np.isfinite(x) & (x != 0), bits >> 3, 0).astype("u8")
    return (x.astype("f8").view("u8") | filling).view("f8")


def folded(x):
    mixed = np.bitwise_xor.reduce(x.view("u4").reshape(-1, 2), axis=1)
    return np.where(np.isnan(x), np.float32("nan"), ((mixed ^ mixed >> 2) & 0xBFFFFFFF).view("f4"))


@pytest.fixture(scope="module")
def expected():
    x, y, z = np.ascontiguousarray(ROWS.T[:3])
    a, b, c = (bits.view("f4") for bits in (x, y, z))
    whole = x.view("i4") >> (y & 31).astype("i4")
    with np.errstate(all="ignore"):
        return {
            "add": a + b,
            "multiply": a * b,
            "fma": from_libm("fmaf", ctypes.c_float, a, b, c),
            "multiply then add": a * b + c,
            "add then subtract": a + b - a,
            "common factor": a * b + a * c,
            "integer to f32": whole.astype("f4"),
            "NaN spreads": np.isnan(np.float32("nan") * a * b + c + b).astype("f4"),
            "divide": a / b,
            "square root": np.sqrt(a),
            "f32 to f16": a.astype("f2").astype("f4"),
            "f16 to f32": x.astype("u2").view("f2").astype("f4"),
            "f64 add": (a.astype("f8") + b + c).astype("f4"),
            "f64 multiply": folded(full(a, y) * full(b, z)),
            "f64 divide": folded(full(a, y) / full(b, z)),
            "integer to f64": folded(whole.astype("f8")),
            "f64 fma": folded(from_libm("fma", ctypes.c_double, full(a, y), full(b, z), full(c, x))),
        }


@pytest.mark.parametrize("form", ["integer", "chosen", "proved quotients"])
def test_every_operation_is_ieee_754(gpu, arithmetic, expected, form):
    forms = {"integer": INTEGER, "chosen": arithmetic, "proved quotients": replace(arithmetic, divide="integer")}
    got = probe.results(gpu, forms[form], ROWS).view("f4")
    firsts = {name: compare(expected[name], got[:, index]).first for index, name in enumerate(probe.COLUMNS)}
    assert {name: str(first) for name, first in firsts.items() if first} == {}


def test_adapter_without_f64_gets_a_form_that_needs_none(gpu, monkeypatch):
    monkeypatch.setattr(gpu, "has_f64", False)
    assert not probe.probe(gpu).arithmetic.uses_f64
