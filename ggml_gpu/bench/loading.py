"""Timing `load_gguf` on a file in the page cache."""

import tempfile
from pathlib import Path

import gguf
import numpy as np

from ggml_gpu.api.device import Device
from ggml_gpu.bench.kernels import Timing, fastest, rate
from ggml_gpu.core.compare import compare

NAME = "load from the page cache"
_TENSORS = 32


def time_loading(device: Device, small: bool) -> Timing:
    data = np.arange((1 if small else 64) << 18, dtype=np.int32)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.gguf")
        writer = gguf.GGUFWriter(path, "bench")
        for index in range(_TENSORS):
            writer.add_tensor(f"weight.{index}", data)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        if differing := sum(compare(data, tensor.numpy()).differing for tensor in device.load_gguf(path).values()):
            return Timing(NAME, "GB/s", differing)
        seconds = fastest(lambda: device.load_gguf(path))
    return Timing(NAME, "GB/s", 0, seconds, rate(_TENSORS * data.nbytes, seconds, "GB/s"))
