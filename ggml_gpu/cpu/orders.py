"""The orders in which a CPU sums a product."""

from dataclasses import dataclass
from typing import Literal

from ggml_gpu.cpu.compiler import FUSED

SUBBLOCK = 32  # quantized products take their elements one AVX2 register at a time
SUPERBLOCK = 256  # ggml's QK_K, the largest block


@dataclass(frozen=True)
class LaneOrder:
    """How a CPU sums a dot product of floats: element k goes by fma to lane k % lanes."""

    # The lanes are added in rounds. In each, lane i takes lane i + distance.
    tree: tuple[int, ...]
    # What becomes of the elements after the last whole step: a step padded with zeros,
    # or products added to the total one by one, in f32 or in f64.
    tail: Literal["padded", "f32", "f64"]
    # Before that tail, whole vectors of this many elements go to the first lanes.
    spare_vector: int = 0
    # The compiler's vector in an f32 tail; see compiler.py.
    tail_vector: int = FUSED
    # Whether the second operand is rounded to f16 first.
    halve: bool = False
    # How many parts of the tree's total are added to an f64 zero before the tail. With 2, the last round is in f64.
    wide_parts: int = 0
    # AVX-512's dpbf16ps: a lane takes two neighbours at a time, the second first, and subnormals count as zero.
    pairs: bool = False

    @property
    def lanes(self) -> int:
        return 1 << len(self.tree)

    @property
    def turn(self) -> int:
        """The elements that a lane takes at a time."""
        return 2 if self.pairs else 1


@dataclass(frozen=True)
class ThreadOrder:
    """The nb01 < nb00 product of 2023: each thread sums a range of K, and the finalize adds them in order."""

    threads: int
    step: Literal["fused", "unfused", "half"]


@dataclass(frozen=True)
class BlockOrder:
    """A quantized product: integers are summed exactly over `step` subblocks, and then meet the floats."""

    # vec_dot and tinyBLAS have eight float lanes; the others have one.
    form: Literal["vec_dot", "tinyblas", "repack", "tiled", "amx"]
    step: int
    # Whether this is repack's kernel for four columns, which has a quantizer and operand order of its own.
    by_four: bool = False

    @property
    def lanes(self) -> int:
        return 8 if self.form in ("vec_dot", "tinyblas") else 1


Order = LaneOrder | ThreadOrder | BlockOrder
