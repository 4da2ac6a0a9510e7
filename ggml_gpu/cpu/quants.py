"""The quantized weight types, and how the CPU multiplies by each. shaders/quant/NAME.wgsl reads each one's blocks."""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np
from gguf import quants
from numpy.typing import NDArray

_GgufType = type[quants.__Quant]


@dataclass(frozen=True)
class Table:
    """The values that a type's codes stand for, from the gguf package: `levels`, or the grid of one of its classes."""

    source: _GgufType | None = None
    levels: tuple[int, ...] = ()

    @property
    def has_grid(self) -> bool:
        """Whether an index chooses a pattern of several elements, rather than one of `levels`."""
        return self.source is not None

    def grid(self) -> NDArray[np.int8]:
        """The patterns, one after another."""
        assert self.source
        self.source.init_grid()
        return np.asarray(self.source.grid, np.int8).reshape(-1)


@dataclass(frozen=True)
class VecDot:
    """Where a type's vec_dot goes beyond one sum in each of eight lanes. block_order.wgsl has the arithmetic."""

    # What a second sum holds: the mins, the deltas, every other block, or the block so far.
    # Mins that have no sum of their own go to the first.
    second: Literal["mins", "deltas", "turns", "block"] | None = None
    side_lanes: int = 8  # the lanes over which a block's mins or deltas are spread
    fuses_deltas: bool = False  # whether the compiler made an fma of the last step
    odd_tail: bool = False  # whether an odd block is left to scalar code
    # Whether each weight's sign is moved onto its Q8_0 activation, which goes wrong for -128.
    moves_signs: bool = True


@dataclass(frozen=True, eq=False)
class WeightType:
    """What a type's blocks hold, and how the CPU multiplies by them. block.wgsl says what an element is worth."""

    activations: Literal["q8_0", "q8_1", "q8_k"]
    half_scales: tuple[int, ...] = (0,)  # the bytes of a block at which it has an f16
    tiny_scales: bool = False  # whether a scale can be far smaller than an f16
    unit: float = 1.0
    factors: bool = False
    mins: bool = False
    halves: bool = False  # whether the factor or the min changes in the middle of a subblock
    table: Table | None = None
    dot: VecDot = VecDot()
    tinyblas: bool = False
    # If the CPU repacks it: the subblocks to a step in the kernel for four columns, and whether only with AVX-512.
    repack_step: int | None = None
    repack_needs_avx512: bool = False
    amx: bool = False  # whether AMX's buffer type takes it

    @property
    def tiled(self) -> bool:
        """Whether the CPU's tiled kernel takes it, as it does the K and IQ types of 256 elements."""
        return self.activations == "q8_k" and (self.factors or self.mins)

    @property
    def step(self) -> int:
        """The subblocks that share a scale of the activations, and so are summed as integers."""
        return 8 if self.activations == "q8_k" else 1


_IQ4_LEVELS, _FP4_LEVELS = Table(levels=quants.IQ4_NL.kvalues), Table(levels=quants.MXFP4.kvalues)
_ONE_MIN = VecDot("mins", side_lanes=1)
_IN_PAIRS = VecDot("turns", odd_tail=True)
_k_quant = functools.partial(WeightType, "q8_k", factors=True)

WEIGHT_TYPES = {
    "q8_0": WeightType("q8_0", tinyblas=True, amx=True),
    "q4_0": WeightType("q8_0", tinyblas=True, repack_step=1, amx=True),
    "q5_0": WeightType("q8_0", tinyblas=True),
    "q4_1": WeightType("q8_1", (0, 2), mins=True, dot=_ONE_MIN, amx=True),
    "q5_1": WeightType("q8_1", (0, 2), mins=True, dot=_ONE_MIN),
    "q1_0": WeightType("q8_0", dot=VecDot("block")),
    "q2_0": WeightType("q8_0", dot=VecDot("turns", moves_signs=False)),
    "q2_k": WeightType("q8_k", (80, 82), mins=True, halves=True, repack_step=4, repack_needs_avx512=True),
    "q3_k": _k_quant((108,), halves=True),
    "q4_k": _k_quant((0, 2), mins=True, dot=VecDot("mins", side_lanes=4), repack_step=2, amx=True),
    "q5_k": _k_quant((0, 2), mins=True, dot=_ONE_MIN, amx=True),
    "q6_k": _k_quant((208,), halves=True, amx=True),
    "iq1_s": _k_quant(unit=1 / 8, table=Table(quants.IQ1_S), dot=VecDot("deltas", side_lanes=1)),
    "iq1_m": _k_quant((), unit=1 / 8, halves=True, table=Table(quants.IQ1_M), dot=VecDot("deltas", fuses_deltas=True)),
    "iq2_xxs": _k_quant(unit=1 / 8, table=Table(quants.IQ2_XXS)),
    "iq2_xs": _k_quant(unit=1 / 8, halves=True, table=Table(quants.IQ2_XS)),
    "iq2_s": _k_quant(unit=1 / 8, halves=True, table=Table(quants.IQ2_S)),
    "iq3_xxs": _k_quant(unit=1 / 4, table=Table(quants.IQ3_XXS)),
    "iq3_s": _k_quant(table=Table(quants.IQ3_S)),
    "iq4_xs": _k_quant(table=_IQ4_LEVELS, amx=True),
    "iq4_nl": WeightType("q8_0", table=_IQ4_LEVELS, dot=_IN_PAIRS, tinyblas=True, repack_step=1),
    "mxfp4": WeightType("q8_0", (), tiny_scales=True, table=_FP4_LEVELS, dot=_IN_PAIRS, repack_step=1),
    "nvfp4": WeightType("q8_0", (), factors=True, halves=True, table=_FP4_LEVELS),
    "tq1_0": WeightType("q8_k", (52,)),
    "tq2_0": WeightType("q8_k", (64,)),
}
