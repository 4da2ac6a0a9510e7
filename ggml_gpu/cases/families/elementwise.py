"""Cases of the element-wise ops: each formula on every kind of input, then the layouts that they share."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.cases.case import Builder, Case
from ggml_gpu.cases.inputs import KINDS, Inputs
from ggml_gpu.core.types import BY_NAME
from ggml_gpu.cpu.profile import STOCK_PROFILES
from ggml_gpu.ops.elementwise.formulas import FORMULAS, Formula

_TYPES = ("f32", "f16", "bf16")
# The functions that take parameters, and those to try.
_CALLS: dict[str, list[tuple[Any, ...]]] = {
    "scale": [("scale", -0.3), ("scale_bias", 1.7, -0.9), ("scale_bias", 3e-30, 1e-41)],
    "clamp": [("clamp", -0.5, 6.0), ("clamp", 0.0, 1e-40), ("clamp", 1.0, -1.0)],
    "leaky_relu": [("leaky_relu", 0.1, False), ("leaky_relu", -1e-9, False)],
    "xielu": [("xielu", 0.8, -0.4, 0.5, -1e-6), ("xielu", 4.0, 21.0, 0.3, 0.0)],
    "swiglu_oai": [("swiglu_oai", 1.702, 7.0)],
    "swiglu_clamp": [("swiglu_clamp", 10.0)],
}


def _tensor(g: Any, values: NDArray[np.float32], type: str) -> Any:
    if type == "bf16":
        return g.tensor((values.view(np.uint32) >> 16).astype(np.uint16).view(np.uint8), type)
    with np.errstate(over="ignore", invalid="ignore"):
        return g.tensor(values.astype(BY_NAME[type].dtype))


def _comparable(g: Any, result: Any, type: str) -> Any:
    """BF16 is widened, by adding -0, since NumPy would not know its NaNs."""
    return g.add_cast(result, g.tensor(np.full(512, -0.0, np.float32)), "f32") if type == "bf16" else result


def _every_value(type: str) -> NDArray[np.float32]:
    """All the values of a 16-bit type."""
    bits = np.arange(1 << 16, dtype=np.uint32)
    return (bits << 16).view(np.float32) if type == "bf16" else bits.astype(np.uint16).view(np.float16).astype("f4")


def _operand(inputs: Inputs, type: str) -> NDArray[np.float32]:
    """Rows of 512. F32 has every kind of input, the range in which exp overflows, and both 16-bit types' values."""
    if type != "f32":
        return _every_value(type).reshape(-1, 512)
    parts = [inputs.floats(14, 512, kind=kind) for kind in KINDS]
    parts += [inputs.floats(32, 512, kind="random") * np.float32(spread) for spread in (4, 72)]
    return np.concatenate([*parts, *(_operand(inputs, half) for half in _TYPES[1:])])


def _formula(formula: Formula, type: str, function: str, *parameters: Any, length: int = 512) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        x = _operand(inputs, type).reshape(-1)
        operands = [x] if formula.kind == "unary" else [x, x[inputs.integers(x.size, x.size)]]
        rows = [values[: x.size // length * length].reshape(-1, length) for values in operands]
        return _comparable(g, getattr(g, function)(*(_tensor(g, v, type) for v in rows), *parameters), type)

    return Case(formula.name, f"{type} {function}{list(parameters) or ''} rows of {length}", build, "mixed")


def _formulas() -> Iterator[Case]:
    for name, formula in FORMULAS.items():
        for call in _CALLS.get(name, [(f"{name}_split" if formula.kind == "gated" else name,)]):
            yield from (_formula(formula, type, *call) for type in _TYPES[1:])
            # Rows of 29 have a tail in every profile.
            for profile in STOCK_PROFILES if formula.vectorised else STOCK_PROFILES[:1]:
                for length in (512, 29) if formula.vectorised or formula.parameters else (512,):
                    yield replace(_formula(formula, "f32", *call, length=length), profile=profile)


def _random(g: Any, inputs: Inputs, type: str, *ne: int) -> Any:
    return _tensor(g, inputs.floats(*ne[::-1]), type)


def _gapped(g: Any, inputs: Inputs, type: str, ne: tuple[int, ...], gap: int) -> Any:
    """A view that starts `gap` elements in, with as many between its rows."""
    size = BY_NAME[type].size
    whole = _random(g, inputs, type, ne[0] + gap, *ne[1:])
    row = (ne[0] + gap) * size
    return g.view_4d(whole, *ne, row, row * ne[1], row * ne[1] * ne[2], gap * size)


def _repeated(op: str, types: tuple[str, str], ne: tuple[int, ...], b_ne: tuple[int, ...]) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        return getattr(g, op)(_random(g, inputs, types[0], *ne), _random(g, inputs, types[1], *b_ne))

    return Case(op, f"{types[0]} {list(ne)} by {types[1]} {list(b_ne)}", build, "heavy")


def _views(type: str, gap: int) -> dict[str, Builder]:
    ne = (24, 5, 3, 2)
    return {
        "mul of two gapped": lambda g, i: g.mul(_gapped(g, i, type, ne, gap), _gapped(g, i, type, ne, 2 * gap)),
        "div of gapped by one": lambda g, i: g.div(_gapped(g, i, type, ne, gap), _random(g, i, type, 1)),
        "sub of gapped and permuted": lambda g, i: g.sub(
            _gapped(g, i, type, ne, gap), g.permute(_random(g, i, type, 5, 3, 12, 2), 1, 2, 0, 3)
        ),
        "silu of permuted": lambda g, i: g.silu(g.permute(_gapped(g, i, type, ne, gap), 0, 3, 1, 2)),
        "swiglu of halves": lambda g, i: g.swiglu(_gapped(g, i, type, (80, 5, 3, 2), gap)),
        "geglu of swapped odd halves": lambda g, i: g.geglu_swapped(_gapped(g, i, type, (5, 7, 3, 2), gap)),
        "swiglu_oai of halves": lambda g, i: g.swiglu_oai(_gapped(g, i, type, (48, 5, 3, 2), gap), None, 0.5, 1.5),
    }


def _layouts() -> Iterator[Case]:
    for types in (("f32", "f32"), ("f16", "f16"), ("f16", "f32")):
        for b_ne in ((16, 6, 4, 2), (16,), (1,), (1, 6), (1, 1, 4), (16, 1, 4), (8, 3, 2), (2, 6, 1, 2), (16, 2)):
            yield _repeated("div", types, (16, 6, 4, 2), b_ne)
        for ne, b_ne in (((5, 7, 3), (5, 1, 3)), ((1, 8, 3), (1, 8)), ((1,), (1,)), ((70003,), (70003,))):
            yield _repeated("div", types, ne, b_ne)
        yield _repeated("div", types, (7, 10001), (1,))
        yield _repeated("div", types, (7, 10001), (7,))
    for type in ("f32", "f16"):
        for gap in (3, 8):
            for detail, build in _views(type, gap).items():
                yield Case(detail.split()[0], f"{type} {detail}, gaps of {gap}", build, "heavy")
    yield Case(
        "add",
        "f16 and f32 to f32",
        lambda g, i: g.add_cast(_random(g, i, "f16", 40, 3), _random(g, i, "f32", 40), "f32"),
    )


def _large(function: str, type: str, operands: int) -> Case:
    """Enough elements for GELU to fill its table."""

    def build(g: Any, inputs: Inputs) -> Any:
        x = np.resize(_operand(inputs, type), 1 << 20)
        return getattr(g, function)(*(_tensor(g, values, type) for values in (x, x[::-1])[:operands]))

    return Case(function.removesuffix("_split"), f"{type} large", build, "mixed")


def _with_tail(g: Any, inputs: Inputs) -> Any:
    """Both exponentials, a division and a product in few kernels."""
    return g.swiglu(g.tensor(inputs.floats(64, 2 * 29, kind="heavy")))


def cases() -> Iterator[Case]:
    yield Case("swiglu", "f32 halves with a tail", _with_tail, "heavy", quick=True)
    yield from _formulas()
    yield from _layouts()
    yield from (_large("gelu", "f32", 1), _large("geglu_split", "f16", 2))
