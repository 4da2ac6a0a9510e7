"""Learning from a program's questions which of its weights the CPU would have repacked, or given to AMX.

A program that uses those buffer types asks the CPU for them as it starts to load a model. llama.cpp then asks the GPU
too, and probes it with each weight and that weight's op. whisper.cpp asks no more. libmtmd never asks.
"""

import threading
from dataclasses import dataclass, field

from ggml_gpu.core.graph import Node
from ggml_gpu.cpu.extra_buffers import PRODUCTS, holder
from ggml_gpu.cpu.profile import Setup


@dataclass
class Weights:
    """What is known of those in one buffer."""

    offered: bool = False  # to the CPU's extra buffer types
    probed: bool = False  # if not, their ops are learnt from the graphs
    # Those that the extra types would take for a product, but that were loaded for another op.
    plain_names: frozenset[str] = frozenset()
    plain: set[int] = field(default_factory=set)  # their addresses
    of_a_model: bool = False  # by their names, which is all that RPC sends


class Loading(threading.local):
    """The model that this thread is loading."""

    def __init__(self) -> None:
        self.end()

    def end(self) -> None:
        self.probing = self._offered = self._asked = False
        self._plain_names: set[str] = set()

    def look_at_devices(self) -> None:
        """Every load starts so. An earlier question was a LoRA's, which asks only to avoid those types."""
        self._asked = False

    def ask_cpu(self) -> None:
        self._asked = True

    def ask_gpu(self) -> None:
        asked = self._asked
        self.end()
        self.probing, self._offered = True, asked

    def probe(self, node: Node, name: str, cpu: Setup) -> None:
        """`name` is that of the node's first source."""
        weight = node.source(0)
        if not holder(weight, node.op, cpu) and any(holder(weight, op, cpu) for op in PRODUCTS):
            self._plain_names.add(name)

    def weights(self) -> Weights:
        """For a buffer that is allocated now."""
        return Weights(self._offered if self.probing else self._asked, self.probing, frozenset(self._plain_names))
