"""What each element-wise op computes, for its own kernel and for any that takes it in.

The op NAME is the WGSL function `op_NAME` in shaders/elementwise/NAME.wgsl. It takes its one or two operands, then
its `parameters` as f32, then `in_tail: bool` if it is `vectorised`:

    {{ use("elementwise/clamp") }}   op_clamp(x, params.low, params.high)
    {{ use("elementwise/swiglu") }}  op_swiglu(gate, up, column >= params.tail)

The kernel adds the formula's `params(node)` to its own, and its variant derives from `Applying`. It writes:

    {{ use(formula.file) }}          {{ formula.call("x") }}

To add an op, write that file, a line here, and a function of the Python API.
"""

from dataclasses import dataclass
from typing import Literal

from ggml_gpu.core.dispatch import Variant
from ggml_gpu.core.graph import Node
from ggml_gpu.core.types import F16, F32, Type
from ggml_gpu.cpu.traits import OLD_LIBM
from ggml_gpu.ops.target import Target


@dataclass(frozen=True)
class Formula:
    name: str
    # A binary op repeats its second operand. A gated one takes two tensors of one shape, or the halves of each row.
    kind: Literal["unary", "binary", "gated"] = "unary"
    parameters: tuple[str, ...] = ()  # the floats of ggml's op_params
    first_parameter: int = 0  # the word at which they start
    # Whether whole vectors of an F32 row take ggml's own exp, and only the tail takes libm's.
    vectorised: bool = False
    # Whether the CPU finds row i at i * nb[1], whatever the higher strides.
    even_rows: bool = False
    gelu_table: bool = False  # whether it can look its F32 and F16 values up in a view of that name
    newer_libm: bool = False  # whether it calls a function that glibc 2.41 replaced

    @property
    def file(self) -> str:
        return f"elementwise/{self.name}"

    def call(self, *operands: str, in_tail: str | None = None) -> str:
        """The WGSL that applies the op."""
        arguments = [*operands, *(f"params.{name}" for name in self.parameters)]
        if self.vectorised:
            assert in_tail, f"{self.name} depends on the element's place in its row"
            arguments.append(in_tail)
        return f"op_{self.name}({', '.join(arguments)})"

    def params(self, node: Node) -> dict[str, float]:
        values = node.unpack(f"{4 * self.first_parameter}x{len(self.parameters)}f")
        return dict(zip(self.parameters, values, strict=True))

    def vector(self, target: Target) -> int | None:
        return target.profile.vector if self.vectorised else None

    def libm(self, target: Target, type: Type) -> str:
        """GELU's table is the same from either, and the older is cheaper."""
        matters = self.newer_libm and not (self.gelu_table and type in (F32, F16))
        return target.profile.libm if matters else OLD_LIBM

    def tail(self, node: Node, target: Target) -> int:
        """The column from which `in_tail` holds."""
        length = node.out.ne[0]
        if not self.vectorised:
            return length
        return length - length % target.profile.vector if node.out.type == F32 else 0


@dataclass(frozen=True, kw_only=True)
class Applying(Variant):
    """A kernel that may apply a formula."""

    formula: Formula | None = None
    stored_as: str = "f32"  # the type of the op's tensors, on which a few ops' arithmetic depends
    vector: int | None = None  # the CPU's, if the formula is `vectorised`
    libm: str = OLD_LIBM


_ALL = [
    *(Formula(name, "binary") for name in ("add", "sub", "mul", "div")),
    *(Formula(name) for name in ("abs", "sgn", "neg", "step", "floor", "ceil", "round", "trunc")),
    *(Formula(name) for name in ("sqr", "sqrt", "exp", "expm1", "log", "sin", "cos")),
    *(Formula(name) for name in ("relu", "sigmoid", "hardsigmoid", "hardswish")),
    *(Formula(name, newer_libm=True) for name in ("tanh", "elu", "softplus", "gelu_erf")),
    Formula("gelu", gelu_table=True, newer_libm=True),
    Formula("silu", vectorised=True),
    Formula("gelu_quick", vectorised=True),
    Formula("scale", parameters=("factor", "bias")),
    Formula("clamp", parameters=("low", "high")),
    Formula("leaky_relu", parameters=("negative_slope",), even_rows=True),
    Formula(
        "xielu", parameters=("alpha_n", "alpha_p", "beta", "eps"), first_parameter=1, even_rows=True, newer_libm=True
    ),
    Formula("reglu", "gated", even_rows=True),
    Formula("geglu_erf", "gated", even_rows=True, newer_libm=True),
    Formula("geglu", "gated", even_rows=True, gelu_table=True, newer_libm=True),
    *(Formula(name, "gated", vectorised=True, even_rows=True) for name in ("swiglu", "geglu_quick")),
    Formula("swiglu_oai", "gated", ("alpha", "limit"), first_parameter=2, even_rows=True),
    Formula("swiglu_clamp", "gated", ("limit",), first_parameter=3, even_rows=True),
]
FORMULAS = {formula.name: formula for formula in _ALL}
