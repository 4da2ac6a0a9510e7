import importlib.util
import sys
from pathlib import Path

import gguf
import pytest

from ggml_gpu.bridge.ggml import builds
from ggml_gpu.bridge.ggml.backend import CpuBackend
from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.core.compare import compare

pytestmark = pytest.mark.shaders


@pytest.fixture
def example():
    spec = importlib.util.spec_from_file_location("unet_block", Path(__file__).parents[2] / "examples/unet_block.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_the_block_has_the_bits_of_the_real_ggml(example, device, tmp_path):
    example.write_random_weights(path := tmp_path / "unet.gguf")
    inputs = Inputs("unet")
    images = inputs.floats(8, 27, 48), inputs.floats(8, 54, 96)
    got = example.decoder_block(device.load_gguf(path), *map(device.tensor, images)).numpy()
    with CpuBackend.at(builds.ggml_cpu("avx2")).oracle(device.threads, device.repack) as cpu:
        example.gg = cpu
        weights = {tensor.name: cpu.tensor(tensor.data) for tensor in gguf.GGUFReader(path).tensors}
        expected = cpu.read(example.decoder_block(weights, *map(cpu.tensor, images)))
    assert got.shape == (4, 54, 96)
    assert got.any()
    assert not compare(expected, got).differing


def test_it_runs_as_a_script(example, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["unet_block.py"])
    example.main(32, 18)
    assert "shape (4, 18, 32)" in capsys.readouterr().out
