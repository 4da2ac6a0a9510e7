"""Which of the CPU's extra buffer types takes a weight. A program asks with the op that it loads the weight for."""

from typing import Literal

from ggml_gpu.core.view import View
from ggml_gpu.cpu import amx
from ggml_gpu.cpu.profile import Setup
from ggml_gpu.cpu.quants import WEIGHT_TYPES

PRODUCTS = ("mul_mat", "mul_mat_id")
REPACKED_ROWS = 8  # rows that repack interleaves


def holder(weight: View, op: str, cpu: Setup) -> Literal["amx", "repack"] | None:
    if op == "mul_mat" and amx.holds(weight, cpu):
        return "amx"
    dimensions_fit = weight.ne[3] == 1 and (weight.ne[2] > 1) == (op == "mul_mat_id")
    return "repack" if op in PRODUCTS and dimensions_fit and _repacks(weight, cpu) else None


def _repacks(weight: View, cpu: Setup) -> bool:
    kind = WEIGHT_TYPES.get(weight.type.name)
    if not (kind and kind.repack_step and cpu.repack and cpu.profile.repack):
        return False
    return (cpu.profile.isa == "avx512" or not kind.repack_needs_avx512) and weight.ne[1] % REPACKED_ROWS == 0
