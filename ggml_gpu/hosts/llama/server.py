"""Keeping llama-server from giving a request a cache that it would not have made alone, under the reference profiles.

It tests a checkpoint against where the new prompt leaves the cached one, but then resumes at the checkpoint's own last
token, whose sliding window starts earlier. So it is asked again, for the place that it chose.
It would also reuse keys that it has shifted, which were computed after other tokens. So it is told that none can be.
"""

import ctypes
import functools

from ggml_gpu.bridge.ggml import linking
from ggml_gpu.bridge.ggml.abi import Pointer
from ggml_gpu.bridge.ggml.callbacks import callback
from ggml_gpu.hosts.llama import libllama as libllama  # which declares the struct

_GET_REUSE = "_ZNK13server_prompt9get_reuseEibii"
_SIGNATURE = "prompt_reuse *(*)(prompt_reuse *, void *prompt, int shared, bool has_more, int window, int first_cached)"
_NOTHING_CACHED = (1 << 31) - 1


def mend() -> None:
    for library in linking.loaded_libraries("libllama-server"):
        if hasattr(library, _GET_REUSE):
            _mend(library)


@functools.cache
def _mend(library: ctypes.CDLL) -> None:
    choose = linking.function_in(library, _GET_REUSE, _SIGNATURE)

    def settled(reuse: Pointer, prompt: Pointer, shared: int, has_more: bool, window: int, first: int) -> Pointer:
        choose(reuse, prompt, shared, has_more, window, first)
        while window and reuse.checkpoint and (reuse.tokens != shared or not has_more):
            # A prompt that has nothing new computes its last token again.
            shared, has_more = min(reuse.tokens, shared - (not has_more)), True
            reuse.owners.count -= 1  # the server still holds it
            choose(reuse, prompt, shared, has_more, window, _NOTHING_CACHED)
        return reuse

    linking.redirect(library, _GET_REUSE, callback(_SIGNATURE, settled))
    linking.redirect(library, "llama_memory_can_shift", callback("bool(*)(void *)", lambda memory: False))
