"""An epilogue: element-wise ops that a float product applies as it stores its sums. See epilogue.wgsl."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ggml_gpu.core.graph import Node
from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.traits import OLD_LIBM
from ggml_gpu.ops.elementwise.formulas import FORMULAS, Formula

ACTIVATIONS = ("relu", "clamp", "leaky_relu", "sigmoid", "tanh", "hardsigmoid", "hardswish")
MAX_OPERANDS = 3  # a bias, a scale and a shift


class Stage(NamedTuple):
    node: Node
    operand: View | None = None  # flat
    repeats: int = 1  # the consecutive results that share an element of the operand


@dataclass(frozen=True)
class Epilogue:
    stages: Sequence[Stage] = ()
    origin: int = 0  # the offset of the whole result, which is contiguous
    libm: str = OLD_LIBM

    @property
    def formulas(self) -> tuple[Formula, ...]:
        return tuple(FORMULAS[stage.node.op] for stage in self.stages)

    @property
    def views(self) -> dict[str, View]:
        return {f"operand{number}": stage.operand for number, stage in enumerate(self.stages) if stage.operand}

    def params(self, out: View) -> dict[str, int | float]:
        """For the dispatch that stores this piece of the result."""
        params: dict[str, int | float] = {"first_element": (out.offset - self.origin) // F32.size}
        for number, (node, operand, repeats) in enumerate(self.stages):
            params |= FORMULAS[node.op].params(node)
            if operand:
                params[f"repeats{number}"] = repeats
        return params if self.stages else {}


NO_EPILOGUE = Epilogue()
