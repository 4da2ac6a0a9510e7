"""mul_mat: `paths` follows the CPU's choice of kernel; `floats` and `blocks` keep that kernel's order."""

from ggml_gpu.graph import Node, Target
from ggml_gpu.ops.base import Op, Plan, apply, expect, expect_tensors
from ggml_gpu.ops.matmul import blocks, floats
from ggml_gpu.ops.matmul.orders import BlockOrder
from ggml_gpu.ops.matmul.paths import cpu_paths
from ggml_gpu.tensor import Tensor
from ggml_gpu.types import F32
from ggml_gpu.view import View

__all__ = ["mul_mat"]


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


def _plan(node: Node, target: Target) -> Plan:
    for path in cpu_paths(node, target):
        if isinstance(path.order, BlockOrder):
            yield from blocks.plan(path.product, path.order, target)
        else:
            yield from floats.plan(path.product, path.order, target)


Op(cpu_paths, _plan).register("mul_mat")
