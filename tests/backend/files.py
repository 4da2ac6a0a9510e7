"""Generated files that go with the tiny Llama: a LoRA, a vision projector and an image."""

import struct

import gguf
import numpy as np

from ggml_gpu.bench.synthetic import TINY

SIDE, PATCH = 96, 8


def _write(writer, tensors):
    """Matrices whose rows are whole blocks are Q4_0, which the CPU would repack if it were asked to."""
    random, kind = np.random.default_rng(0), gguf.GGMLQuantizationType.Q4_0
    for name, shape in tensors.items():
        values = random.standard_normal(shape, "f4") / np.float32(16) + np.float32("ln" in name or "norm" in name)
        is_quantized = len(shape) == 2 and not any(word in name for word in ("position", "input_projection"))
        writer.add_tensor(
            name, gguf.quantize(values, kind) if is_quantized else values, raw_dtype=kind if is_quantized else None
        )
    writer.write_header_to_file(), writer.write_kv_data_to_file(), writer.write_tensors_to_file(), writer.close()
    return writer.path


def write_lora(path):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_type("adapter"), writer.add_string("adapter.type", "lora"), writer.add_float32("adapter.lora.alpha", 32)
    shapes = {"lora_a": (64, TINY.hidden), "lora_b": (TINY.width, 64)}
    return _write(writer, {f"blk.{at}.ffn_down.weight.{half}": shapes[half] for at in range(2) for half in shapes})


def write_projector(path):
    """One layer of Gemma 3's."""
    writer, width = gguf.GGUFWriter(path, "clip"), 64
    writer.add_string("clip.projector_type", "gemma3"), writer.add_bool("clip.has_vision_encoder", True)
    sizes = {"image_size": SIDE, "patch_size": PATCH, "embedding_length": width, "feed_forward_length": 2 * width}
    sizes |= {"block_count": 1, "attention.head_count": 2, "projection_dim": TINY.width, "projector.scale_factor": 1}
    for key, value in sizes.items():
        writer.add_uint32(f"clip.vision.{key}", value)
    writer.add_float32("clip.vision.attention.layer_norm_epsilon", 1e-6)
    writer.add_array("clip.vision.image_mean", [0.5] * 3), writer.add_array("clip.vision.image_std", [0.5] * 3)
    tensors = {"v.patch_embd.weight": (width, 3, PATCH, PATCH), "v.position_embd.weight": ((SIDE // PATCH) ** 2, width)}
    tensors |= {f"v.blk.0.attn_{part}.weight": (width, width) for part in ("q", "k", "v", "out")}
    tensors |= {"v.blk.0.ffn_up.weight": (2 * width, width), "v.blk.0.ffn_down.weight": (width, 2 * width)}
    tensors |= {f"{name}.weight": (width,) for name in ("v.blk.0.ln1", "v.blk.0.ln2", "mm.soft_emb_norm")}
    return _write(writer, tensors | {"mm.input_projection.weight": (width, TINY.width)})


def image():
    """A BMP file's bytes."""
    pixels = np.random.default_rng(0).bytes(3 * SIDE * SIDE)
    return struct.pack("<2sI4xIIiiHH24x", b"BM", 54 + len(pixels), 54, 40, SIDE, SIDE, 1, 24) + pixels
