"""A module per op family. Importing one registers its ops."""

from ggml_gpu.ops import api
from ggml_gpu.ops.base import OPS, check, plan

__all__ = ["OPS", "api", "check", "plan"]
