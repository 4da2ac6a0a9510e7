"""The quantized weight types. shaders/quant/NAME.wgsl reads each one's blocks."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class WeightType:
    """What a type's blocks hold, and how the CPU multiplies by them."""

    activations: Literal["q8_0", "q8_k"]
    mins: bool = False  # whether each run has a minimum to take away
    tiled: bool = False
    # If the CPU repacks it: the runs to a step in the kernel for four columns.
    repack_step: int | None = None


WEIGHT_TYPES = {
    "q8_0": WeightType("q8_0"),
    "q4_0": WeightType("q8_0", repack_step=1),
    "q5_0": WeightType("q8_0"),
    "q4_k": WeightType("q8_k", mins=True, tiled=True, repack_step=2),
    "q6_k": WeightType("q8_k", tiled=True),
}
