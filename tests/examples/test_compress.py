import sys

import numpy as np
import pytest

from examples import compress
from ggml_gpu import ArgumentError


@pytest.fixture
def model(tiny_model):
    return tiny_model("q4_k_m")


def test_packed_on_the_gpu_and_unpacked_on_the_cpu(model, tmp_path, monkeypatch):
    source, packed, again = (tmp_path / name for name in ("text", "packed", "again"))
    source.write_bytes("é </s>\r\n\0".encode())
    for arguments in (("pack", model, source, packed), ("unpack", model, packed, again)):
        monkeypatch.setattr(sys, "argv", ["compress.py", *map(str, arguments)])
        compress.main()
    assert again.read_bytes() == source.read_bytes()
    with pytest.raises(SystemExit, match="2"):
        compress.main()  # which would replace a file


@pytest.mark.parametrize("data", [b"", b"a text of several windows and batches"])
def test_windows(model, monkeypatch, data):
    monkeypatch.setattr(compress, "WINDOW", 12)
    monkeypatch.setattr(compress, "BATCH", 5)
    assert compress.unpack(model, compress.pack(model, data, "cpu")) == data


def test_likely_tokens_cost_few_bits():
    logits = np.array([0, -1, -5, -100], np.float32)
    encoder = compress.constriction.stream.queue.RangeEncoder()
    encoder.encode(np.zeros(10_000, np.int32), compress.distribution(logits))
    assert encoder.num_bits() == pytest.approx(10_000 * np.log2(np.exp(logits).sum()), rel=0.02)


@pytest.mark.parametrize(("data", "message"), [(b"\xff", "not UTF-8"), ("\u2581".encode(), "back unchanged")])
def test_text_that_would_be_lost_is_refused(model, data, message):
    with pytest.raises(ArgumentError, match=message):
        compress.pack(model, data, "cpu")


def test_damage_and_another_model_are_named(model, tiny_model):
    packed = bytearray(compress.pack(model, b"some words", "cpu"))
    with pytest.raises(ArgumentError, match="not packed with this model"):
        compress.unpack(tiny_model("f16"), bytes(packed))
    packed[compress.HEADER.size + 3] ^= 0x40
    with pytest.raises(ArgumentError, match="damaged"):
        compress.unpack(model, bytes(packed))
