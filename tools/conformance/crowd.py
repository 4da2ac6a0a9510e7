"""A request among others that come and go, against the same request alone: crowd.py MODEL [LAYERS]"""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.backend.registration import Options
from ggml_gpu.bridge.ggml.abi import ffi
from ggml_gpu.core.compare import compare
from ggml_gpu.core.errors import UnsupportedError
from ggml_gpu.hosts.llama.host import llama_backend
from ggml_gpu.hosts.llama.model import Context, Model, Settings
from ggml_gpu.validate.logits import sample_tokens

CROWDED = Settings(threads=2, context=256, ubatch=32, sequences=3, unified=True, ring=True)
EQUAL, DIFFERS = "equal", "differs"
_PROMPT, _STEPS = 24, 6


def alone(context: Context, prompt: int) -> NDArray[np.float32]:
    """The logits of each step after the prompt."""
    return context.decode(sample_tokens(context.model, prompt + _STEPS), every=True)[prompt:]


def among_others(context: Context, prompt: int) -> Iterator[NDArray[np.float32]]:
    """The same. The request moves through all three sequences."""
    lib, memory = context.lib, context.memory
    tokens, others = sample_tokens(context.model, prompt + _STEPS), list(range(20, 50))
    steps = iter(tokens[prompt:])

    def step(sequence: int, beside: int) -> NDArray[np.float32]:
        return np.asarray(context.decode([others[0], next(steps)], True, [beside, sequence])[1])

    context.decode(others[:9], sequences=[1] * 9)
    context.decode([*tokens[:7], *others[:5]], sequences=[0] * 7 + [2] * 5)
    lib.llama_memory_seq_rm(memory, 1, -1, -1)  # whose cells come before the request's
    context.decode([*others[:2], *tokens[7:prompt]], sequences=[2] * 2 + [0] * (prompt - 7))
    yield step(0, beside=1)
    lib.llama_memory_seq_rm(memory, 2, -1, -1)
    yield step(0, beside=1)

    lib.llama_memory_seq_cp(memory, 0, 2, -1, -1)  # a shared prefix, from which the first goes another way
    yield step(2, beside=0)
    yield step(2, beside=0)

    with context.model.calling() as cause:
        state = ffi.new("char[]", lib.llama_state_seq_get_size(context.handle, 2))
        size = lib.llama_state_seq_get_data(context.handle, state, len(state), 2)
        for sequence in (1, 2):
            lib.llama_memory_seq_rm(memory, sequence, -1, -1)
        if lib.llama_state_seq_set_data(context.handle, state, size, 1) != size:
            raise RuntimeError(f"llama.cpp did not restore the sequence: {cause()}")
    yield step(1, beside=0)
    yield context.decode([next(steps)], sequences=[1])[0]


def outcome(model: Model, settings: Settings) -> str:
    """It is compared with itself, alone. That this equals the CPU is another suite's matter."""
    try:
        with Context(model, replace(settings, ring=False)) as context:
            if not context.memory:
                return "has no cache"
            expected = alone(context, _PROMPT)
        with Context(model, settings) as context:
            return DIFFERS if compare(expected, np.stack(list(among_others(context, _PROMPT)))).differing else EQUAL
    except UnsupportedError:
        return "refused"


if __name__ == "__main__":
    layers = int(sys.argv[2]) if sys.argv[2:] else -1
    with Model(Path(sys.argv[1]), llama_backend(Options("invariant")), gpu_layers=layers) as loaded:
        print(json.dumps([outcome(loaded, replace(CROWDED, unified=unified)) for unified in (True, False)]))
