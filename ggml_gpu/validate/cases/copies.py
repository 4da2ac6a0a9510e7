"""Cases of the ops that move elements."""

from collections.abc import Iterator
from typing import Any

from ggml_gpu.types import BY_NAME
from ggml_gpu.validate.case import Case
from ggml_gpu.validate.inputs import Inputs


def _permuted(type: str, *axes: int) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        a = g.tensor(inputs.matrix(type, 2, 3, 5, 7 * BY_NAME[type].block), type)
        return g.cont(g.permute(a, *axes))

    return Case("cont", f"{type} permuted {list(axes)}", build, "subnormal")


def cases() -> Iterator[Case]:
    for type in ("f32", "f16"):
        yield _permuted(type, 1, 0, 2, 3)
        yield _permuted(type, 1, 2, 3, 0)
    for type in ("f32", "f16", "q8_0", "q4_k"):
        yield _permuted(type, 0, 2, 1, 3)
        yield _permuted(type, 0, 1, 2, 3)
