"""A ggml backend on wgpu whose results equal the CPU's, bit for bit."""

from ggml_gpu.bridge.backend.registration import register as register
from ggml_gpu.bridge.loader import Model as Model
from ggml_gpu.device import Device as Device
from ggml_gpu.errors import ArgumentError as ArgumentError
from ggml_gpu.errors import DeviceError as DeviceError
from ggml_gpu.errors import Error as Error
from ggml_gpu.errors import FileError as FileError
from ggml_gpu.errors import OracleError as OracleError
from ggml_gpu.errors import OutOfMemoryError as OutOfMemoryError
from ggml_gpu.errors import UnsupportedError as UnsupportedError
from ggml_gpu.ops.api import *
from ggml_gpu.tensor import Tensor as Tensor
from ggml_gpu.version import __version__ as __version__
