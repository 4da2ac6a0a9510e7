"""A ggml backend on wgpu whose results equal the CPU's, bit for bit."""

from ggml_gpu.bridge.loader import Model
from ggml_gpu.device import Device
from ggml_gpu.errors import (
    ArgumentError,
    DeviceError,
    Error,
    FileError,
    OracleError,
    OutOfMemoryError,
    UnsupportedError,
)
from ggml_gpu.ops.api import *
from ggml_gpu.tensor import Tensor
