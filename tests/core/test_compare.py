import numpy as np
import pytest

from ggml_gpu.core.compare import compare, digest


@pytest.mark.parametrize(
    ("cpu", "gpu", "report"),
    [
        (0x3F800000, 0x3F800001, "element 1: CPU 0x3f800000, GPU 0x3f800001 (1 ULP)"),
        (0x00000000, 0x80000000, "element 1: CPU 0x00000000, GPU 0x80000000 (0 ULP)"),
        (0x00000001, 0x80000002, "element 1: CPU 0x00000001, GPU 0x80000002 (3 ULP)"),
        (0x7F800000, 0x7FC00000, "element 1: CPU 0x7f800000, GPU 0x7fc00000"),
    ],
)
def test_any_differing_bit_is_reported(cpu, gpu, report):
    expected, got = (np.array([5, bits, bits], "u4").view("f4") for bits in (cpu, gpu))
    comparison = compare(expected, got)
    assert (comparison.values, comparison.differing, str(comparison.first)) == (3, 2, report)
    assert digest(expected) != digest(got)


def test_any_nan_stands_for_any_other():
    expected, got = (np.array([bits], "u4").view("f4") for bits in (0x7FC00000, 0xFF800001))
    assert compare(expected, got).differing == 0
    assert digest(expected) == digest(got)
