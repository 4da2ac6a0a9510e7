"""mul_mat_id in the Python API."""

from ggml_gpu.core.errors import expect
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View
from ggml_gpu.ops.base import apply, expect_shapes, expect_tensors
from ggml_gpu.ops.experts import plan as plan

__all__ = ["mul_mat_id"]


def mul_mat_id(experts: Tensor, b: Tensor, ids: Tensor) -> Tensor:
    """Multiplies each row of the F32 tensor `b` by the matrix of `experts` that the I32 matrix `ids` names for it.

    By ne, `ids` is (used, token), and `b` is (element, used, token) or has fewer rows for a token, which repeat.
    An id of -1 gives zeros. So does any other that is out of range, with which the CPU reads past its weights.
    As on the CPU, the last bits for a K- or IQ-type expert depend on whether it gets 8 rows or more.
    """
    expect_tensors("mul_mat_id", experts, b, ids)
    used, tokens = ids.ne[:2]
    expect_shapes(
        "mul_mat_id",
        experts=(experts, experts.ne[:3]),
        ids=(ids, (used, tokens)),
        b=(b, (experts.ne[0], b.ne[1], tokens)),
    )
    expect(b.ne[1] and used % b.ne[1] == 0, f"mul_mat_id: {b.ne[1]} rows for a token cannot serve {used} experts")
    return apply("mul_mat_id", View.packed(F32, (experts.ne[1], used, tokens)), 3, experts, b, ids)
