"""The ops of the Python API."""

from ggml_gpu.ops.copy import cont
from ggml_gpu.ops.matmul import mul_mat
from ggml_gpu.ops.views import (
    permute,
    reshape,
    reshape_1d,
    reshape_2d,
    reshape_3d,
    reshape_4d,
    transpose,
    view_1d,
    view_2d,
    view_3d,
    view_4d,
)
