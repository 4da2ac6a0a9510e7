"""The element-wise ops of the Python API. formulas.py says how other kernels apply them, and how to add one."""

import numbers
import struct
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ggml_gpu.core.errors import expect
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.types import type_named
from ggml_gpu.core.view import View
from ggml_gpu.ops.base import apply, expect_tensors
from ggml_gpu.ops.elementwise import plan as plan
from ggml_gpu.ops.elementwise.formulas import FORMULAS

__all__ = [
    "abs",
    "add",
    "add_cast",
    "ceil",
    "clamp",
    "cos",
    "div",
    "elu",
    "exp",
    "expm1",
    "floor",
    "geglu",
    "geglu_erf",
    "geglu_erf_split",
    "geglu_erf_swapped",
    "geglu_quick",
    "geglu_quick_split",
    "geglu_quick_swapped",
    "geglu_split",
    "geglu_swapped",
    "gelu",
    "gelu_erf",
    "gelu_quick",
    "hardsigmoid",
    "hardswish",
    "leaky_relu",
    "log",
    "mul",
    "neg",
    "reglu",
    "reglu_split",
    "reglu_swapped",
    "relu",
    "round",
    "scale",
    "scale_bias",
    "sgn",
    "sigmoid",
    "silu",
    "sin",
    "softplus",
    "sqr",
    "sqrt",
    "step",
    "sub",
    "swiglu",
    "swiglu_clamp",
    "swiglu_oai",
    "swiglu_split",
    "swiglu_swapped",
    "tanh",
    "trunc",
    "xielu",
]

_Function = TypeVar("_Function", bound=Callable[..., Tensor])


def _floats(op: str, *values: float) -> bytes:
    """The op's parameters, rounded to f32 as C would."""
    for value in values:
        expect(isinstance(value, numbers.Real), f"{op} takes numbers as its parameters, not {type(value).__name__}")
    with np.errstate(over="ignore"):
        return np.array(values, "<f4").tobytes()


def _unary(op: str, a: Tensor, *parameters: float) -> Tensor:
    expect_tensors(op, a)
    params = bytes(4 * FORMULAS[op].first_parameter) + _floats(op, *parameters)
    return apply(op, View.packed(a.view.type, a.ne), a.ndim, a, params=params)


def _binary(op: str, a: Tensor, b: Tensor, type: str | None = None) -> Tensor:
    expect_tensors(op, a, b)
    repeats = all(whole % part == 0 if part else whole == 0 for whole, part in zip(a.ne, b.ne, strict=True))
    expect(repeats, f"{op}: a tensor of shape {b.shape} cannot be repeated to the shape {a.shape}")
    return apply(op, View.packed(type_named(type or a.type), a.ne), a.ndim, a, b)


def _gated(op: str, a: Tensor, b: Tensor | None, *parameters: float, swapped: bool = False) -> Tensor:
    expect_tensors(op, a)
    ne = (a.ne[0] // 2, *a.ne[1:])
    if b is not None:
        expect_tensors(op, b)
        expect(a.ne == b.ne, f"{op}: the shapes {a.shape} and {b.shape} differ")
        ne = a.ne
    params = struct.pack("<4xi", swapped).ljust(4 * FORMULAS[op].first_parameter, b"\0") + _floats(op, *parameters)
    return apply(op, View.packed(a.view.type, ne), a.ndim, a, b, params=params)


def _named(function: _Function, name: str, doc: str) -> _Function:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


def _plain(op: str, doc: str) -> Callable[[Tensor], Tensor]:
    return _named(lambda a: _unary(op, a), op, doc)


def _forms(
    op: str, gate: str
) -> tuple[Callable[[Tensor], Tensor], Callable[[Tensor], Tensor], Callable[[Tensor, Tensor], Tensor]]:
    """ggml's three functions for a gated op."""

    def split(a: Tensor, b: Tensor) -> Tensor:
        expect_tensors(op, b)
        return _gated(op, a, b)

    return (
        _named(lambda a: _gated(op, a, None), op, f"{gate} of the first half of each row, times the second."),
        _named(lambda a: _gated(op, a, None, swapped=True), f"{op}_swapped", f"As {op}, with the halves exchanged."),
        _named(split, f"{op}_split", f"{gate}(a) * b."),
    )


abs = _plain("abs", "|x|.")
sgn = _plain("sgn", "1, -1, or 0 for zero and NaN.")
neg = _plain("neg", "-x.")
step = _plain("step", "1 where x > 0, and 0 elsewhere.")
floor = _plain("floor", "The whole number at or below x.")
ceil = _plain("ceil", "The whole number at or above x.")
round = _plain("round", "The nearest whole number, with halves away from zero.")
trunc = _plain("trunc", "The whole number toward zero.")
sqr = _plain("sqr", "x * x.")
sqrt = _plain("sqrt", "The square root, correctly rounded.")
exp = _plain("exp", "e to the x.")
expm1 = _plain("expm1", "exp(x) - 1, in two steps as in ggml, so it is not accurate near zero.")
log = _plain("log", "The natural logarithm.")
sin = _plain("sin", "The sine, in radians.")
cos = _plain("cos", "The cosine, in radians.")
tanh = _plain("tanh", "The hyperbolic tangent.")
relu = _plain("relu", "x where x > 0, and 0 elsewhere.")
elu = _plain("elu", "x where x > 0, and exp(x) - 1 elsewhere.")
sigmoid = _plain("sigmoid", "1 / (1 + exp(-x)).")
hardsigmoid = _plain("hardsigmoid", "(x + 3) / 6, kept between 0 and 1.")
hardswish = _plain("hardswish", "x * hardsigmoid(x).")
softplus = _plain("softplus", "log(1 + exp(x)), or x above 20.")
gelu = _plain("gelu", "GELU by tanh. Between -10 and 10, ggml gives F32 only the precision of F16.")
gelu_erf = _plain("gelu_erf", "GELU by erf.")
gelu_quick = _plain("gelu_quick", "x * sigmoid(1.702 x).")
silu = _plain("silu", "x * sigmoid(x).")

reglu, reglu_swapped, reglu_split = _forms("reglu", "relu")
geglu, geglu_swapped, geglu_split = _forms("geglu", "gelu")
geglu_erf, geglu_erf_swapped, geglu_erf_split = _forms("geglu_erf", "gelu_erf")
geglu_quick, geglu_quick_swapped, geglu_quick_split = _forms("geglu_quick", "gelu_quick")
swiglu, swiglu_swapped, swiglu_split = _forms("swiglu", "silu")


def add(a: Tensor, b: Tensor) -> Tensor:
    """a + b. Here and in sub, mul and div, `b` repeats to the shape of `a`, and has its type or is F32."""
    return _binary("add", a, b)


def add_cast(a: Tensor, b: Tensor, type: str) -> Tensor:
    """a + b in the type of `a`, or as "f32" if `b` is F32."""
    return _binary("add", a, b, type)


def sub(a: Tensor, b: Tensor) -> Tensor:
    """a - b."""
    return _binary("sub", a, b)


def mul(a: Tensor, b: Tensor) -> Tensor:
    """a * b, element by element."""
    return _binary("mul", a, b)


def div(a: Tensor, b: Tensor) -> Tensor:
    """a / b, correctly rounded.

    Unlike ggml it also takes I8, I16 and I32. Their quotient is truncated toward zero and wraps, so that
    -128 / -1 is -128 in I8. An integer divided by zero gives 0.
    """
    return _binary("div", a, b)


def scale(a: Tensor, s: float) -> Tensor:
    """a * s."""
    return _unary("scale", a, s, 0.0)


def scale_bias(a: Tensor, s: float, b: float) -> Tensor:
    """a * s + b, rounded once."""
    return _unary("scale", a, s, b)


def clamp(a: Tensor, min: float, max: float) -> Tensor:
    """Keeps each element between the bounds. NaN becomes `max`."""
    return _unary("clamp", a, min, max)


def leaky_relu(a: Tensor, negative_slope: float, inplace: bool = False) -> Tensor:
    """x where x > 0, and x * negative_slope elsewhere. ggml's `inplace` changes nothing: tensors are values."""
    return _unary("leaky_relu", a, negative_slope)


def xielu(a: Tensor, alpha_n: float, alpha_p: float, beta: float, eps: float) -> Tensor:
    """The xIELU activation. The alphas are given as they are trained, before their softplus."""
    expect_tensors("xielu", a)
    given = np.frombuffer(_floats("xielu", alpha_n, alpha_p, beta), "<f4")
    # ggml takes that softplus as it builds the graph. Taken on the GPU, it does not depend on the host's libm.
    alphas = given[:2]
    softened = np.where(alphas > 20, alphas, log(scale_bias(exp(a.device.tensor(alphas)), 1.0, 1.0)).numpy())
    return _unary("xielu", a, given[2] + softened[0], softened[1], beta, eps)


def swiglu_oai(a: Tensor, b: Tensor | None, alpha: float, limit: float) -> Tensor:
    """x * sigmoid(alpha x) * (y + 1), where x is `a` up to `limit` and y is `b` within it.

    Here and in swiglu_clamp, the halves of each row of `a` are the operands if `b` is None.
    """
    return _gated("swiglu_oai", a, b, alpha, limit)


def swiglu_clamp(a: Tensor, b: Tensor | None, limit: float) -> Tensor:
    """silu(x) * y, where x is `a` up to `limit` and y is `b` within it."""
    return _gated("swiglu_clamp", a, b, limit)
