"""The orders in which a CPU sums a product, other than a profile's LaneOrder."""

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

    # vec_dot and tinyBLAS have eight float lanes; the others have one.
    form: Literal["vec_dot", "tinyblas", "repack", "tiled"]
    step: int
    # Whether this is repack's kernel for four columns, which has a quantizer and operand order of its own.
    by_four: bool = False

    @property
    def lanes(self) -> int:
        return 8 if self.form in ("vec_dot", "tinyblas") else 1
