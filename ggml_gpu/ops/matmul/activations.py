"""Quantizing the activations of a product as the CPU does, into the layout of columns.wgsl."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from ggml_gpu.core.dispatch import Dispatch
from ggml_gpu.core.integers import round_up
from ggml_gpu.core.types import F32, I32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.orders import SUBBLOCK, SUPERBLOCK
from ggml_gpu.cpu.traits import OLD_LIBM
from ggml_gpu.ops.elementwise.formulas import Applying
from ggml_gpu.ops.matmul.prologue import Prologue
from ggml_gpu.ops.target import Target

SUBBLOCK_BYTES = 48  # of a quantized or unpacked subblock: its codes, and a quad of scales and sums
PER_SUPERBLOCK = SUPERBLOCK // SUBBLOCK  # rows are padded to whole superblocks


@dataclass(frozen=True, kw_only=True)
class Quantizer(Applying):
    by_four: bool
    prologue: Literal["norm", "gate"] | None


def panels_size(operand: View, subblocks: int, width: int) -> int:
    """The bytes that an operand takes when `width` of its rows are interleaved."""
    return round_up(operand.ne[1], width) * operand.ne[2] * operand.ne[3] * subblocks * SUBBLOCK_BYTES


def panels(name: str, operand: View, subblocks: int, width: int) -> View:
    return View.packed(I32, [panels_size(operand, subblocks, width) // I32.size], scratch=f"{name} panels")


class Activations(NamedTuple):
    """Products whose activations are equal need them quantized only once."""

    source: View
    type: str
    by_four: bool
    subblocks: int
    width: int
    of_a_token: bool  # whether they are one column, for a model's weight

    @property
    def view(self) -> View:
        """Each form has its own scratch, so that it lasts while products that need another come between."""
        name = "b columns" if self.width == 1 else "b by four" if self.by_four else "b"
        return panels(name, self.source, self.subblocks, self.width)

    @property
    def params(self) -> dict[str, int]:
        return {"subblocks": self.subblocks, "width": self.width}

    def quantize(self, target: Target, prologue: Prologue | None = None) -> Dispatch:
        columns, formula = self.view, prologue.formula if prologue else None
        superblocks = columns.packed_size // (PER_SUPERBLOCK * SUBBLOCK_BYTES)
        variant = Quantizer(
            f"ops/matmul/quantize_{self.type}",
            speculative=target.tuning.speculate,
            by_four=self.by_four,
            prologue=prologue.kind if prologue else None,
            formula=formula,
            vector=formula.vector(target) if formula else None,
            libm=formula.libm(target, F32) if formula else OLD_LIBM,
        )
        return Dispatch(
            variant,
            superblocks,
            SUPERBLOCK if superblocks <= target.tuning.few_superblocks else SUPERBLOCK // 4,
            {**(prologue.views if prologue else {"b": self.source}), "columns": columns},
            ("columns",),
            {**self.params, **(prologue.params if prologue else {})},
            reusable=True,
            # The products themselves are never specialized: they gain more by sharing their code.
            varying=() if target.specialize and self.of_a_token else None,
        )
