"""Makes the small models that the tests use, and prints their paths: fetch_model.py [NAME ...]

With no name it makes them all. The files are kept in the cache, and made only once.
"""

import json
import logging
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cffi
import gguf
import numpy as np
from filelock import FileLock
from gguf.utility import SafetensorsLocal
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

from ggml_gpu.core.cache import cache_folder
from ggml_gpu.hosts.llama import libllama

log = logging.getLogger(__name__)

Weights = dict[str, NDArray[np.float32]]

_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
# Tables that llama.cpp adds to f32 activations, and so wants in f32.
_KEPT_F32 = ("position_embd.weight", "token_types.weight")
_LOG_ERROR = 4
_QUANTIZER = """
typedef struct {
    int32_t nthread;
    int ftype, output_tensor_type, token_embedding_type;
    bool allow_requantize, quantize_output_tensor, only_copy, pure, keep_split, dry_run;
    const void *imatrix, *kv_overrides, *tt_overrides, *prune_layers;
    size_t max_buf_size;
} quantize_params;
quantize_params llama_model_quantize_default_params(void);
uint32_t llama_model_quantize(const char *source, const char *target, const quantize_params *);
void llama_log_set(void (*)(int level, const char *text, void *), void *);
"""


def model_path(name: str) -> Path:
    """The file of one of MODELS, made now if the cache lacks it."""
    path = cache_folder("models") / f"{name}.gguf"
    make = MODELS[name]
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            log.info("Making %s, once", path.name)
            unfinished = path.with_suffix(".partial")
            make(unfinished)
            unfinished.replace(path)
    return path


def _smollm2(target: Path) -> None:
    folder = _download("HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac")
    config = json.loads((folder / "config.json").read_bytes())
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
    writer = _writer(target, "llama", "SmolLM2 135M Instruct", config)
    writer.add_head_count_kv(kv_heads)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_add_space_prefix(False)
    writer.add_add_bos_token(False)
    _add_vocabulary(writer, folder, str)

    weights = _weights(folder)
    for name, rows in weights.items():
        if count := {"q_proj": heads, "k_proj": kv_heads}.get(name.split(".")[-2]):
            # Transformers rotates a head's two halves against each other; llama.cpp rotates neighbours.
            weights[name] = rows.reshape(count, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
    _finish(writer, gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"]), weights)


def _minilm(target: Path) -> None:
    folder = _download("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41")
    config = json.loads((folder / "config.json").read_bytes())
    writer = _writer(target, "bert", "all-MiniLM-L6-v2", config)
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_tokenizer_model("bert")
    # WordPiece marks the pieces that continue a word; llama.cpp marks those that start one.
    _add_vocabulary(writer, folder, lambda piece: piece[2:] if piece.startswith("##") else "\u2581" + piece)

    unused = ("pooler.", "embeddings.position_ids")
    weights = _weights(folder, unused)
    _finish(writer, gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"]), weights)


def _download(repository: str, revision: str) -> Path:
    paths = [hf_hub_download(repository, name, revision=revision) for name in _FILES]
    return Path(paths[0]).parent


def _writer(target: Path, architecture: str, name: str, config: dict[str, Any]) -> gguf.GGUFWriter:
    writer = gguf.GGUFWriter(target, architecture)
    writer.add_name(name)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    return writer


def _add_vocabulary(writer: gguf.GGUFWriter, folder: Path, respell: Callable[[str], str]) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    numbers = tokenizer["model"]["vocab"]
    pieces = sorted(numbers, key=numbers.get)
    control = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_token_list([piece if piece in control else respell(piece) for piece in pieces])
    writer.add_token_types([gguf.TokenType.CONTROL if piece in control else gguf.TokenType.NORMAL for piece in pieces])
    gguf.SpecialVocab(folder, load_merges="merges" in tokenizer["model"]).add_to_gguf(writer, quiet=True)


def _weights(folder: Path, unused: tuple[str, ...] = ()) -> Weights:
    with SafetensorsLocal(folder / "model.safetensors") as stored:
        return {
            name: gguf.dequantize(tensor.mmap_bytes(), gguf.GGMLQuantizationType[tensor.dtype]).reshape(tensor.shape)
            for name, tensor in stored.items()
            if not name.startswith(unused)
        }


def _finish(writer: gguf.GGUFWriter, names: gguf.TensorNameMap, weights: Weights) -> None:
    for stored_name, values in weights.items():
        name = names.get_name(stored_name, try_suffixes=(".weight", ".bias"))
        assert name, f"llama.cpp has no name for {stored_name}"
        writer.add_tensor(name, values if values.ndim == 1 or name in _KEPT_F32 else values.astype(np.float16))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _quantize(source: str, file_type: gguf.LlamaFileType, target: Path) -> None:
    quantize(model_path(source), target, file_type)


def quantize(source: Path, target: Path, file_type: gguf.LlamaFileType) -> None:
    """llama.cpp's own quantizer, which also chooses each tensor's type in a mix such as Q4_K_M."""
    ffi = cffi.FFI()
    ffi.cdef(_QUANTIZER)
    llama: Any = ffi.dlopen(str(libllama.library().path))

    @ffi.callback("void(int, const char *, void *)")
    def report(level: int, text: Any, _: Any) -> None:
        if level == _LOG_ERROR:
            log.error("%r", ffi.string(text))

    params: Any = ffi.new("quantize_params *", llama.llama_model_quantize_default_params())
    params.ftype = file_type
    llama.llama_log_set(report, ffi.NULL)
    try:
        if llama.llama_model_quantize(bytes(source), bytes(target), params):
            raise RuntimeError(f"llama.cpp could not quantize {source}")
    finally:
        llama.llama_log_set(ffi.NULL, ffi.NULL)


MODELS: dict[str, Callable[[Path], None]] = {
    "smollm2-135m-f16": _smollm2,
    "smollm2-135m-q8_0": partial(_quantize, "smollm2-135m-f16", gguf.LlamaFileType.MOSTLY_Q8_0),
    "smollm2-135m-q4_0": partial(_quantize, "smollm2-135m-f16", gguf.LlamaFileType.MOSTLY_Q4_0),
    "smollm2-135m-q4_k_m": partial(_quantize, "smollm2-135m-f16", gguf.LlamaFileType.MOSTLY_Q4_K_M),
    "minilm-f16": _minilm,
}


def main() -> None:
    logging.basicConfig(format="%(message)s")
    for logger in (log, logging.getLogger("ggml_gpu")):
        logger.setLevel(logging.INFO)
    if unknown := set(sys.argv[1:]) - set(MODELS):
        sys.exit(f"no model is named {min(unknown)!r}; the models are {', '.join(MODELS)}")
    for name in sys.argv[1:] or MODELS:
        print(model_path(name))


if __name__ == "__main__":
    main()
