"""Llama-shaped models with random weights. Speed and exactness depend on shapes, not on what a model has learnt."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.core.types import BY_NAME
from ggml_gpu.cpu.quants import WEIGHT_TYPES

# The usual type of each mix, and the finer one that it gives the output and some layers' V and down.
MIXES = {"q8_0": ("q8_0", "q8_0"), "q4_k_m": ("q4_k", "q6_k"), "q4_0": ("q4_0", "q8_0"), "f16": ("f16", "f16")}
# Scales that leave the weights near 0.015 in size, and centred on zero.
_SCALES = {"q8_0": (2e-4,), "q4_0": (3e-3,), "q4_k": (6e-5, 4.5e-4), "q6_k": (1e-5,)}
_POOL_ROWS = 4099


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    hidden: int
    heads: int
    kv_heads: int
    vocabulary: int


LLAMA_8B = Shape(layers=32, width=4096, hidden=14336, heads=32, kv_heads=8, vocabulary=128256)
TINY = Shape(layers=2, width=256, hidden=512, heads=4, kv_heads=2, vocabulary=384)


def write_model(path: Path, shape: Shape, mix: str, halves: Collection[str] = ()) -> Path:
    """The same bytes on every machine. It holds one tensor in memory at a time. Those named in `halves` are F16."""
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(1 << 14)
    writer.add_block_count(shape.layers)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.hidden)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_rope_freq_base(5e5)
    _add_tokenizer(writer, shape.vocabulary)
    tensors = [
        (name, "f16" if name in halves else type, rows, length)
        for name, type, rows, length in _tensors(shape, *MIXES[mix])
    ]
    for name, type, rows, length in tensors:
        size, kind = BY_NAME[type].row_size(length), gguf.GGMLQuantizationType(BY_NAME[type].id)
        writer.add_tensor_info(f"{name}.weight", (rows, size)[rows == 1 :], np.dtype(np.uint8), rows * size, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    inputs = Inputs("synthetic")
    pools: dict[tuple[str, int], NDArray[Any]] = {}
    for _, type, rows, length in tensors:
        if (type, length) not in pools:
            pools[type, length] = _rows(inputs, type, min(_POOL_ROWS, length), length)
        pool = pools[type, length]
        writer.write_tensor_data(pool[inputs.integers(len(pool), rows)])
    writer.close()
    return path


def _add_tokenizer(writer: gguf.GGUFWriter, size: int) -> None:
    """A token for each byte and for a space, and made-up words."""
    kinds = gguf.TokenType
    tokens = {"<unk>": kinds.UNKNOWN, "<s>": kinds.CONTROL, "</s>": kinds.CONTROL, "\u2581": kinds.NORMAL}
    tokens |= {f"<0x{byte:02X}>": kinds.BYTE for byte in range(256)}
    tokens |= {f"\u2581word{number}": kinds.NORMAL for number in range(size - len(tokens))}
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(tokens))
    writer.add_token_types(list(tokens.values()))
    writer.add_add_space_prefix(False)
    writer.add_chat_template("{{ bos_token }}Q: {{ messages[0].content }}{{ eos_token }}A:")


def _tensors(shape: Shape, usual: str, finer: str) -> Iterator[tuple[str, str, int, int]]:
    """Each one's name, type, rows and their length."""
    width, kv_width = shape.width, shape.width // shape.heads * shape.kv_heads
    yield "token_embd", usual, shape.vocabulary, width
    yield "output_norm", "f32", 1, width
    yield "output", finer, shape.vocabulary, width
    for layer in range(shape.layers):
        some = usual if layer % 2 else finer
        for name, type, rows, length in (
            ("attn_norm", "f32", 1, width),
            ("attn_q", usual, width, width),
            ("attn_k", usual, kv_width, width),
            ("attn_v", some, kv_width, width),
            ("attn_output", usual, width, width),
            ("ffn_norm", "f32", 1, width),
            ("ffn_gate", usual, shape.hidden, width),
            ("ffn_up", usual, shape.hidden, width),
            ("ffn_down", some, width, shape.hidden),
        ):
            yield f"blk.{layer}.{name}", type, rows, length


def _rows(inputs: Inputs, type: str, count: int, length: int) -> NDArray[Any]:
    if type == "f32":
        return np.asarray(1 + inputs.floats(8, length) / 16)
    if type == "f16":
        return np.asarray(inputs.floats(count, length) / 64, np.float16)
    blocks = inputs.bytes(count, length // BY_NAME[type].block, BY_NAME[type].size)
    for at, scale in zip(WEIGHT_TYPES[type].half_scales, _SCALES[type], strict=True):
        blocks[..., at : at + 2] = np.array([scale], np.float16).view(np.uint8)
    return blocks.reshape(count, -1)
