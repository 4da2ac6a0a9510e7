"""A ggml backend on wgpu whose results equal the CPU's, bit for bit."""

from ggml_gpu.bridge.loader import Model as Model
from ggml_gpu.device import Device as Device
from ggml_gpu.errors import *
from ggml_gpu.ops.api import *
from ggml_gpu.tensor import Tensor as Tensor
