"""Whole models: every logit, or the embedding, against a stock CPU run of llama.cpp."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.backend.registration import Options, chosen_profile
from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.core.compare import Comparison, compare
from ggml_gpu.hosts.llama import libllama, text
from ggml_gpu.hosts.llama.host import llama_backend
from ggml_gpu.hosts.llama.model import Context, Model, Settings
from ggml_gpu.validate.stock import stock_model, stock_settings

# What is done with a context. It must not look at the results, so that both sides do the same.
Script = Callable[[Context], Iterator[NDArray[np.float32]]]

_TEXT = (
    "The lighthouse keeper counted 1,204 steps each night, trimmed the wick, and wrote the wind in his log. "
    "When the supply boat came in March, its captain asked why two clocks on one wall never showed the same time. "
)


@dataclass(frozen=True)
class ModelComparison:
    steps: list[Comparison]
    on_gpu: Counter[str]  # nodes, by op
    off_gpu: Counter[str]

    @property
    def differing(self) -> int:
        return sum(step.differing for step in self.steps)

    @property
    def gpu_share(self) -> float:
        return self.on_gpu.total() / (self.on_gpu.total() + self.off_gpu.total())


def sample_tokens(model: Model, count: int) -> list[int]:
    if text.has_tokenizer(model):
        return text.tokenize(model, _TEXT * (count // 20 + 1))[:count]
    return list(Inputs("tokens").integers(model.vocabulary_size, count).tolist())


def prompt_and_steps(prompt: int, steps: int, every: bool = True) -> Script:
    """A prompt, and then some tokens one by one."""

    def script(context: Context) -> Iterator[NDArray[np.float32]]:
        length = max(min(prompt, context.model.trained_context - steps), 1)
        tokens = sample_tokens(context.model, length + steps)
        yield context.start(tokens[:length], every)
        if not context.model.embeds:
            yield from (context.decode([token]) for token in tokens[length:])

    return script


def compare_model(
    path: Path, options: Options, script: Script, settings: Settings, gpu_layers: int = -1
) -> ModelComparison:
    profile = chosen_profile(libllama.library(), options)
    with (
        stock_model(path, profile, settings, options.repack) as model,
        Context(model, stock_settings(profile, settings)) as context,
    ):
        expected = list(script(context))

    backend = llama_backend(replace(options, profile=profile.name))
    before = backend.tally.copy()
    with Model(path, backend, gpu_layers=gpu_layers) as model, Context(model, settings) as context:
        steps = [compare(*pair) for pair in zip(expected, script(context), strict=True)]
    tally = backend.tally.since(before)
    return ModelComparison(steps, tally.on_gpu, tally.on_cpu)
