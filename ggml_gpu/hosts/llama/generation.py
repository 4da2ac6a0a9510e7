"""Generating text with llama.cpp, and keeping a digest of every step's logits."""

import codecs
import hashlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ggml_gpu.core.compare import digest
from ggml_gpu.core.errors import ArgumentError
from ggml_gpu.hosts.llama.model import Context
from ggml_gpu.hosts.llama.text import Sampler, Sampling, piece


@dataclass
class Generation:
    """Step 0 reads the prompt, and each later step the token chosen before it. Each step chooses one token."""

    prompt: Sequence[int]
    tokens: list[int] = field(default_factory=list)
    digests: list[str] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)

    @property
    def digest(self) -> str:
        """Of all the steps."""
        return hashlib.sha256("".join(self.digests).encode()).hexdigest()[:16]

    @property
    def prompt_rate(self) -> float:
        return len(self.prompt) / self.seconds[0]

    @property
    def rate(self) -> float | None:
        return (len(self.seconds) - 1) / sum(self.seconds[1:]) if len(self.seconds) > 1 else None

    def stream(self, context: Context, sampling: Sampling, limit: int) -> Iterator[str]:
        """Yields the text as it comes, until the model ends it or has made `limit` tokens."""
        model = context.model
        if model.embeds:
            raise ArgumentError("this model makes embeddings, not text; `ggml-gpu verify` compares those")
        sampler, decoder = Sampler(context, sampling), codecs.getincrementaldecoder("utf-8")("replace")
        while len(self.tokens) < limit:
            start = time.perf_counter()
            logits = context.decode(self.tokens[-1:]) if self.tokens else context.start(self.prompt)
            self.seconds.append(time.perf_counter() - start)
            self.digests.append(digest(logits))
            self.tokens.append(sampler.next_token())
            if model.lib.llama_vocab_is_eog(model.vocabulary, self.tokens[-1]):
                break
            yield decoder.decode(piece(model, self.tokens[-1]))
        yield decoder.decode(b"", final=True)
