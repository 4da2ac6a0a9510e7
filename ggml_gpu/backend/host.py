"""What the backend has to be told about the programs that it runs in."""

from collections.abc import Callable
from dataclasses import dataclass

from ggml_gpu.bridge.ggml.abi import Pointer


@dataclass(frozen=True)
class Host:
    # The ops whose refusal would make it build another graph, with other bits. They are always claimed.
    probed_ops: frozenset[str]
    # The backends that stay beside ours, since they compute nothing themselves.
    kept_backends: frozenset[str]
    # Whether a graph was sent by another process, without its buffers' usage and its count of threads.
    is_remote: Callable[[Pointer], bool]
