"""Between text and tokens: llama.cpp's tokenizer and samplers, and a model's chat template."""

from dataclasses import dataclass
from typing import NoReturn

import jinja2.sandbox

from ggml_gpu.bridge.ggml.abi import Pointer, ffi
from ggml_gpu.core.errors import ArgumentError, FileError
from ggml_gpu.hosts.llama.model import Context, Model

_PLACE = "\ue000message\ue000"  # stands for the user's text in a template
_PENALISED_TOKENS = 64


def has_tokenizer(model: Model) -> bool:
    return bool(model.lib.llama_vocab_type(model.vocabulary)) and model.metadata.get("tokenizer.ggml.model") != "test"


def tokenize(model: Model, text: str, *, framed: bool = True, control: bool = False) -> list[int]:
    """`framed` adds the tokens that start or end the model's texts. With `control`, text may spell control tokens."""
    if not model.lib.llama_vocab_type(model.vocabulary):
        raise ArgumentError("this model has no tokenizer, so it cannot read text")
    try:
        data = text.encode()
    except UnicodeEncodeError:
        raise ArgumentError("the text is not UTF-8") from None
    count = -model.lib.llama_tokenize(model.vocabulary, data, len(data), ffi.NULL, 0, framed, control)
    tokens = ffi.new("int32_t[]", count)
    model.lib.llama_tokenize(model.vocabulary, data, len(data), tokens, count, framed, control)
    return list(tokens)


def piece(model: Model, token: int, control: bool = False) -> bytes:
    """A token's bytes, which may be part of a character."""
    size = -model.lib.llama_token_to_piece(model.vocabulary, token, ffi.NULL, 0, 0, control)
    data = ffi.new("char[]", size)
    model.lib.llama_token_to_piece(model.vocabulary, token, data, size, 0, control)
    return bytes(ffi.buffer(data))


def prompt_tokens(model: Model, text: str, chat: bool = True) -> list[int]:
    """The text as a user's message, if the model has a chat template. It never becomes control tokens."""
    template = model.metadata.get("tokenizer.chat_template")
    if not chat or not template:
        return tokenize(model, text)
    if tokenize(model, text, control=True) == tokenize(model, text):
        tokens = tokenize(model, _chat(model, template, text), framed=False, control=True)
    else:
        before, _, after = _chat(model, template, _PLACE).partition(_PLACE)
        parts = ((before, True), (text, False), (after, True))
        tokens = [token for part, control in parts for token in tokenize(model, part, framed=False, control=control)]
    first = model.lib.llama_vocab_bos(model.vocabulary)
    missing = model.lib.llama_vocab_get_add_bos(model.vocabulary) and tokens[:1] != [first]
    return [first, *tokens] if missing else tokens


def _chat(model: Model, template: str, text: str) -> str:
    def refuse(message: str) -> NoReturn:
        raise jinja2.TemplateError(message)

    def spelling(token: int) -> str:
        return piece(model, token, control=True).decode(errors="replace") if token >= 0 else ""

    sandbox = jinja2.sandbox.ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    try:
        return sandbox.from_string(template).render(
            messages=[{"role": "user", "content": text}],
            add_generation_prompt=True,
            bos_token=spelling(model.lib.llama_vocab_bos(model.vocabulary)),
            eos_token=spelling(model.lib.llama_vocab_eos(model.vocabulary)),
            raise_exception=refuse,
            strftime_now=lambda format: "",  # today's date would change the bits from day to day
        )
    except Exception as error:  # a template is a program from the model's file, and may raise anything
        raise FileError(f"the model's chat template failed ({error}); try --no-chat") from None


@dataclass(frozen=True)
class Sampling:
    """llama.cpp's defaults, but with a fixed seed. A temperature of 0 takes the likeliest token."""

    temperature: float = 0.8
    top_k: int = 40
    top_p: float = 0.95
    min_p: float = 0.05
    repeat_penalty: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        limits = {"temperature": 100, "top_k": 2**31 - 1, "top_p": 1, "min_p": 1, "repeat_penalty": 100}
        for name, limit in (limits | {"seed": 2**32 - 2}).items():  # to llama.cpp, the last seed means a random one
            if not 0 <= getattr(self, name) <= limit:
                raise ArgumentError(f"{name.replace('_', '-')} must be from 0 to {limit:,}, not {getattr(self, name)}")
        if not self.repeat_penalty:
            raise ArgumentError("repeat-penalty must be above 0; 1 turns it off")


class Sampler:
    def __init__(self, context: Context, sampling: Sampling) -> None:
        self._context = context
        lib = context.lib
        self._chain: Pointer = ffi.gc(lib.llama_sampler_chain_init([True]), lib.llama_sampler_free)
        size = context.model.vocabulary_size
        stages = [lib.llama_sampler_init_penalties(size, _PENALISED_TOKENS, sampling.repeat_penalty, 0, 0)]
        if sampling.temperature:
            stages += [
                lib.llama_sampler_init_top_k(sampling.top_k),
                lib.llama_sampler_init_top_p(sampling.top_p, 1),
                lib.llama_sampler_init_min_p(sampling.min_p, 1),
                lib.llama_sampler_init_temp(sampling.temperature),
                lib.llama_sampler_init_dist(sampling.seed),
            ]
        else:
            stages.append(lib.llama_sampler_init_greedy())
        for stage in stages:
            lib.llama_sampler_chain_add(self._chain, stage)

    def next_token(self) -> int:
        """From the context's last logits."""
        return int(self._context.lib.llama_sampler_sample(self._chain, self._context.handle, -1))
