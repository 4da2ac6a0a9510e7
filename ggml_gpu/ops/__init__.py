"""A module per op family. Importing one registers its ops."""

from ggml_gpu.ops import copy, matmul
from ggml_gpu.ops.base import OPS, check, plan

__all__ = ["OPS", "check", "copy", "matmul", "plan"]
