"""What the backend has to be told about the programs that it runs in."""

from collections.abc import Callable
from dataclasses import dataclass

from ggml_gpu.bridge.ggml.abi import Pointer
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.cpu.profile import Profile

# Calls its second argument with the graph that is to be computed for one of the program's, or refuses that.
Admit = Callable[[Pointer, Callable[[Pointer], object]], None]


@dataclass(frozen=True)
class Host:
    # The backends that stay beside ours, since they compute nothing themselves.
    kept_backends: frozenset[str]
    # Whether a graph was sent by another process, without its buffers' usage and its count of threads.
    is_remote: Callable[[Pointer], bool]
    # Whether this process was started to compute such graphs.
    is_server: Callable[[], bool]
    # Whether a tensor's name is one of a model's own weights, and not a LoRA's or a projector's.
    is_model_weight: Callable[[str], bool]
    admission: Callable[[Library, Profile], Admit]
