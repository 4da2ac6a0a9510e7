"""The orders in which a CPU sums a product, other than a profile's LaneOrder, and the quantized weight types."""

from dataclasses import dataclass
from typing import Literal

RUN = 32  # quantized products take their elements in runs of one AVX2 register


@dataclass(frozen=True)
class ThreadOrder:
    """The nb01 < nb00 product of 2023: each thread sums a range of K, and the finalize adds them in order."""

    threads: int
    step: Literal["fused", "unfused", "half"]


@dataclass(frozen=True)
class BlockOrder:
    """A quantized product: integers are summed exactly over `step` runs, and then meet the floats."""

    # vec_dot has eight float lanes; the others have one.
    form: Literal["vec_dot", "repack", "tiled"]
    step: int
    # Whether this is repack's kernel for four columns, which has a quantizer and operand order of its own.
    by_four: bool = False

    @property
    def lanes(self) -> int:
        return 8 if self.form == "vec_dot" else 1


@dataclass(frozen=True)
class WeightType:
    """A quantized type as the first operand. shaders/quant/NAME.wgsl reads its blocks."""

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
