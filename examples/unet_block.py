"""A decoder block of a U-Net, with F16 weights from a GGUF file: python examples/unet_block.py [FILE.gguf]

Without a file, it makes one with random weights.
"""

import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import gguf
import numpy as np

import ggml_gpu as gg


def decoder_block(weights: Mapping[str, gg.Tensor], below: gg.Tensor, skip: gg.Tensor) -> gg.Tensor:
    """From 8 channels at half size and 8 at full size, both (channel, y, x), to 4 at full size."""
    x = gg.concat(gg.upscale(below, 2, "nearest"), skip, 2)
    x = gg.conv_2d_direct(weights["conv.weight"], x, 1, 1, 1, 1, 1, 1)
    # The rest runs in the convolution's last pass.
    bias, scale, shift = (gg.reshape_3d(weights[name], 1, 1, 4) for name in ("conv.bias", "film.scale", "film.shift"))
    return gg.relu(gg.add(gg.mul(gg.add(x, bias), scale), shift))


def write_random_weights(path: Path) -> None:
    """As in llama.cpp's files, the kernel is F16 and the vectors are F32."""
    random = np.random.default_rng(0)
    writer = gguf.GGUFWriter(path, "unet")
    writer.add_tensor("conv.weight", random.normal(0, 0.1, (4, 16, 3, 3)).astype(np.float16))
    for name in ("conv.bias", "film.scale", "film.shift"):
        writer.add_tensor(name, random.standard_normal(4, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main(width: int = 960, height: int = 540) -> None:
    gpu = gg.Device()
    if len(sys.argv) > 1:
        weights = gpu.load_gguf(sys.argv[1])
    else:
        with tempfile.TemporaryDirectory() as folder:
            write_random_weights(path := Path(folder, "unet.gguf"))
            weights = gpu.load_gguf(path)
    random = np.random.default_rng(1)
    below, skip = (gpu.tensor(random.standard_normal((8, height // by, width // by), np.float32)) for by in (2, 1))
    result = decoder_block(weights, below, skip).numpy()
    print(f"shape {result.shape}, mean of each channel {result.mean(axis=(1, 2))}")


if __name__ == "__main__":
    main()
