"""A ggml backend on wgpu whose results equal the CPU's, bit for bit."""

from ggml_gpu.api.device import Device as Device
from ggml_gpu.api.model import Model as Model
from ggml_gpu.core.errors import ArgumentError as ArgumentError
from ggml_gpu.core.errors import DeviceError as DeviceError
from ggml_gpu.core.errors import Error as Error
from ggml_gpu.core.errors import FileError as FileError
from ggml_gpu.core.errors import OracleError as OracleError
from ggml_gpu.core.errors import OutOfMemoryError as OutOfMemoryError
from ggml_gpu.core.errors import UnsupportedError as UnsupportedError
from ggml_gpu.core.tensor import Tensor as Tensor
from ggml_gpu.hosts.llama.host import register as register
from ggml_gpu.ops.api import *
from ggml_gpu.version import __version__ as __version__
