"""mul_mat in the Python API."""

import struct

from ggml_gpu.core.enums import ENUMS
from ggml_gpu.core.errors import ArgumentError, expect
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View
from ggml_gpu.ops.base import apply, expect_tensors
from ggml_gpu.ops.matmul import plan as plan

__all__ = ["mul_mat", "mul_mat_set_hint"]


def mul_mat(a: Tensor, b: Tensor) -> Tensor:
    """The dot product of each row of `b` with each row of `a`: in NumPy's terms, b @ a.T, as f32."""
    expect_tensors("mul_mat", a, b)
    shapes = f"mul_mat: shapes {a.shape} and {b.shape} do not match"
    expect(a.ne[0] == b.ne[0], f"{shapes}: their rows have {a.ne[0]} and {b.ne[0]} elements")
    expect(
        all(a.ne[axis] and b.ne[axis] % a.ne[axis] == 0 for axis in (2, 3)),
        f"{shapes}: each batch length of the second must be a multiple of the first's",
    )
    return apply("mul_mat", View.packed(F32, (a.ne[1], *b.ne[1:])), b.ndim, a, b)


def mul_mat_set_hint(product: Tensor, hint: str) -> Tensor:
    """A result of `mul_mat` that has not been read yet, made again with a hint: "none" or "src0_is_hadamard".

    With the second, the CPU ignores the first operand's values and takes the fast Walsh-Hadamard transform
    of each row of the second. Profile "invariant" follows no hint.
    """
    expect_tensors("mul_mat_set_hint", product)
    expect(hint in ENUMS["hint"], f"mul_mat_set_hint: the hint must be one of {ENUMS['hint']}, not {hint!r}")
    node = product.work.node
    if node is None or node.op != "mul_mat" or node.out is not product.view:
        raise ArgumentError("mul_mat_set_hint takes a result of mul_mat that has not been read yet")
    a, b = (Tensor(product.device, node.source(i), product.ndim, work) for i, work in enumerate(product.work.after))
    params = struct.pack("<2i", 0, ENUMS["hint"].index(hint))
    return apply("mul_mat", View.packed(F32, node.out.ne), product.ndim, a, b, params=params)
