"""Loading a model on chosen devices, and getting logits."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.backend.cpus import using_cpu
from ggml_gpu.backend.tables import Backend
from ggml_gpu.bridge.ggml.abi import Pointer, ffi
from ggml_gpu.bridge.ggml.backend import CpuBackend
from ggml_gpu.bridge.gguf.header import read_header
from ggml_gpu.core.errors import ArgumentError, DeviceError, FileError, UnsupportedError
from ggml_gpu.core.types import type_named
from ggml_gpu.cpu.profile import checked_threads
from ggml_gpu.hosts.llama.libllama import library

FLASH = {"auto": -1, "off": 0, "on": 1}
CACHE_TYPES = ("f16", "f32", "bf16", "q8_0", "q4_0", "q4_1", "q5_0", "q5_1", "iq4_nl")
MAX_TOKENS = 1 << 24
_ERROR = 4  # a level of the log
_NO_POOLING, _RANK = 0, 4


@dataclass(frozen=True)
class Settings:
    """What a context is made with. All but `context` can change the bits."""

    threads: int = 4
    context: int = 2048  # tokens, for each sequence
    ubatch: int = 512
    flash: str = "auto"
    cache_type: str = "f16"
    sequences: int = 1
    unified: bool = False  # whether the sequences share one cache
    ring: bool = False  # whether a sliding window's cache is just long enough, and wraps

    def __post_init__(self) -> None:
        checked_threads(self.threads)
        for name in ("context", "ubatch"):
            if not 1 <= getattr(self, name) <= MAX_TOKENS:
                raise ArgumentError(f"{name} must be from 1 to {MAX_TOKENS:,} tokens, not {getattr(self, name):,}")
        for name, choices in (("flash", FLASH), ("cache_type", CACHE_TYPES)):
            if getattr(self, name) not in choices:
                raise ArgumentError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}")


class Model:
    """A model on a Backend, on other ggml devices (one, or a list), or with None on the CPU. Use it in `with`.

    Without a Backend, nothing stands between llama.cpp and its CPU backend, which is `cpu` or else its own.
    """

    def __init__(
        self,
        path: Path,
        device: Backend | Pointer = None,
        *,
        repack: bool = True,
        gpu_layers: int = -1,
        cpu: CpuBackend | None = None,
    ) -> None:
        header = read_header(path)  # whose messages are better than llama.cpp's
        self.metadata = header.metadata
        self.backend: Backend | None = None if device is None or isinstance(device, ffi.CData | list) else device
        self.lib = library().declared
        self.cpu_registry = (self.backend.proxy if self.backend else cpu or CpuBackend.loaded_by(library())).registry
        params = self.lib.llama_model_default_params()
        chosen = [self.backend.device] if self.backend else [] if device is None else device
        devices = ffi.new("void *[]", [*(chosen if isinstance(chosen, list) else [chosen]), ffi.NULL])
        params.devices, params.use_extra_bufts = devices, repack
        params.n_gpu_layers = 0 if device is None else gpu_layers
        with self.calling() as cause, using_cpu(library(), self.cpu_registry):
            self.handle = self.lib.llama_model_load_from_file(bytes(header.paths[0]), params)
            if not self.handle:
                raise FileError(f"llama.cpp cannot load {path}: {cause()}")
        self.vocabulary = self.lib.llama_model_get_vocab(self.handle)
        self.vocabulary_size: int = self.lib.llama_vocab_n_tokens(self.vocabulary)
        self.trained_context: int = self.lib.llama_model_n_ctx_train(self.handle)
        architecture = self.metadata["general.architecture"]
        pooling = self.metadata.get(f"{architecture}.pooling_type")  # llama.cpp saves "unspecified" as 2**32 - 1
        self.embeds = not self.lib.llama_model_has_decoder(self.handle) or pooling in range(_NO_POOLING + 1, _RANK + 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self.calling():
            self.lib.llama_model_free(self.handle)

    @contextmanager
    def calling(self) -> Iterator[Callable[[], str]]:
        """Keeps llama.cpp's log off the terminal. It gives a function that says why a call failed."""
        errors: list[str] = []
        failures: list[BaseException] = []

        def cause() -> str:
            if failures:
                raise failures[0]
            return " ".join(errors[0].split()) if errors else "it gave no reason"

        with library().logging_to(lambda level, text: errors.append(text) if level == _ERROR else None, "llama"):
            if self.backend:
                with self.backend.client.reporting_to(failures.append):
                    yield cause
            else:
                yield cause


class Context:
    """A model's state. Use it in a `with` block. `watch` is an eval_callback that sees each node."""

    def __init__(self, model: Model, settings: Settings, watch: Pointer = ffi.NULL) -> None:
        self.model, self.settings, self.lib, self._watch = model, settings, model.lib, watch
        params = self.lib.llama_context_default_params()
        params.n_ctx, params.n_seq_max = settings.context * settings.sequences, settings.sequences
        # Batches end where ubatches do, so their size changes no bit.
        params.n_ubatch = settings.ubatch
        params.n_batch = settings.ubatch * max(params.n_batch // settings.ubatch, 1)
        params.n_threads = params.n_threads_batch = settings.threads
        params.flash_attn_type, params.kv_unified = FLASH[settings.flash], settings.unified
        params.swa_full = not settings.ring
        params.type_k = params.type_v = type_named(settings.cache_type).id
        params.embeddings, params.cb_eval = model.embeds, watch
        with model.calling() as cause, using_cpu(library(), model.cpu_registry):
            self.handle = self.lib.llama_init_from_model(model.handle, params)
            if not self.handle:
                raise UnsupportedError(f"llama.cpp cannot make a context: {cause()}")
        self.memory = self.lib.llama_get_memory(self.handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self.model.calling():
            self.lib.llama_free(self.handle)

    def start(self, prompt: Sequence[int], every: bool = False) -> NDArray[np.float32]:
        """Reads a prompt as the model's kind requires. It gives embeddings, or else logits as `decode` does."""
        if not prompt:
            raise ArgumentError("the prompt has no tokens")
        if self.model.embeds or self.lib.llama_model_has_encoder(self.model.handle):
            if len(prompt) > self.settings.ubatch:
                raise ArgumentError(f"this model needs a ubatch that holds all {len(prompt):,} tokens of the prompt")
            self._compute(
                self.lib.llama_decode if self.memory and self.model.embeds else self.lib.llama_encode, prompt, True
            )
            if self.model.embeds:
                return self._embeddings(len(prompt))
            first = self.lib.llama_model_decoder_start_token(self.model.handle)
            prompt = [first if first >= 0 else max(self.lib.llama_vocab_bos(self.model.vocabulary), 0)]
        return self.decode(prompt, every)

    def decode(self, tokens: Sequence[int], every: bool = False, sequences: Sequence[int] = ()) -> NDArray[np.float32]:
        """Appends tokens, each to its sequence or to the first. It gives a row of logits for the last, or for each."""
        rows = [_floats(pointer, self.model.vocabulary_size) for pointer in self.advance(tokens, every, sequences)]
        return np.stack(rows) if len(rows) > 1 else rows[0][None]

    def advance(self, tokens: Sequence[int], every: bool = False, sequences: Sequence[int] = ()) -> Iterator[Pointer]:
        """As `decode`, but it yields pointers to llama.cpp's own rows, which the next batch overwrites."""
        size = self.lib.llama_n_batch(self.handle)
        for start in range(0, len(tokens), size):
            part, last = tokens[start : start + size], start + size >= len(tokens)
            self._compute(self.lib.llama_decode, part, every, last, sequences[start : start + size])
            for index in range(len(part)) if every else [-1] * last:
                yield self.lib.llama_get_logits_ith(self.handle, index)

    def rewind(self, position: int = 0) -> None:
        """Forgets the first sequence from there on."""
        self.lib.llama_memory_seq_rm(self.memory, 0, position, -1)

    def state(self) -> NDArray[np.uint8]:
        with self.model.calling():
            state = np.empty(self.lib.llama_state_get_size(self.handle), np.uint8)
            return state[: self.lib.llama_state_get_data(self.handle, ffi.from_buffer(state), len(state))]

    def restore(self, state: NDArray[np.uint8]) -> None:
        with self.model.calling() as cause:
            self.lib.llama_memory_clear(self.memory, False)
            if self.lib.llama_state_set_data(self.handle, ffi.from_buffer(state), len(state)) != len(state):
                raise UnsupportedError(f"llama.cpp cannot restore a state: {cause()}")

    def _compute(
        self,
        function: Callable[..., int],
        tokens: Sequence[int],
        every: bool,
        last: bool = True,
        sequences: Sequence[int] = (),
    ) -> None:
        arrays = {"token": ffi.new("int32_t[]", list(tokens))}
        arrays["logits"] = ffi.new("int8_t[]", [every] * (len(tokens) - 1) + [every or last])
        if sequences:
            numbers = ffi.new("int32_t[]", list(sequences))
            arrays["n_seq_id"] = ffi.new("int32_t[]", [1] * len(tokens))
            arrays["seq_id"] = ffi.new("int32_t *[]", [numbers + index for index in range(len(tokens))])
        batch = ffi.new("batch *", {"n_tokens": len(tokens), **arrays})
        with self.model.calling() as cause:
            status = function(self.handle, batch[0])
            if status == 1:
                raise ArgumentError(f"the context of {self.lib.llama_n_ctx_seq(self.handle):,} tokens is full")
            if status:
                raise DeviceError(f"llama.cpp could not compute: {cause()}")

    def _embeddings(self, tokens: int) -> NDArray[np.float32]:
        pooling, width = self.lib.llama_pooling_type(self.handle), self.lib.llama_model_n_embd_out(self.model.handle)
        if pooling == _NO_POOLING:
            return np.stack([_floats(self.lib.llama_get_embeddings_ith(self.handle, i), width) for i in range(tokens)])
        if pooling == _RANK:
            width = self.lib.llama_model_n_cls_out(self.model.handle)
        return _floats(self.lib.llama_get_embeddings_seq(self.handle, 0), width)[None]


def _floats(pointer: Pointer, count: int) -> NDArray[np.float32]:
    if not pointer:
        raise UnsupportedError("llama.cpp gave no output for this model")
    return np.frombuffer(ffi.buffer(pointer, 4 * count), np.float32).copy()
