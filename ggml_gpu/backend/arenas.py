"""ggml's buffers. Each is one Memory, under a made-up address that says which."""

import itertools
from dataclasses import dataclass

from ggml_gpu.backend.loading import Weights
from ggml_gpu.bridge.ggml.abi import Pointer
from ggml_gpu.bridge.ggml.library import TRANSIENT, WEIGHTS
from ggml_gpu.core.view import Memory
from ggml_gpu.runtime.gpu import MAX_MEMORY

OFFSET_BITS = MAX_MEMORY.bit_length()  # the low bits of an address. The others are its arena's number
_numbers = itertools.count(1 << 8)  # past every real address, and never used twice


@dataclass
class Arena:
    memory: Memory
    base: int
    weights: Weights  # how the CPU would hold them, if it has any
    buffer: Pointer = None  # ggml's
    # Whether it was ever cleared or computed into. Weights never are.
    changed: bool = False

    def holds_weights(self, remote: bool = False) -> bool:
        return not self.changed if remote else bool(self.buffer.usage == WEIGHTS)

    def is_transient(self, remote: bool) -> bool:
        """Whether ggml's allocator reuses its memory within a graph. In any other, a program may read every result."""
        return remote or bool(self.buffer.usage == TRANSIENT)


class Arenas:
    def __init__(self) -> None:
        self.by_number: dict[int, Arena] = {}  # in ascending order

    @property
    def size(self) -> int:
        return sum(arena.memory.size for arena in self.by_number.values())

    @property
    def hold_weights(self) -> bool:
        return any(arena.holds_weights() for arena in list(self.by_number.values()) if arena.buffer)

    def add(self, memory: Memory, weights: Weights) -> Arena:
        number = next(_numbers)
        self.by_number[number] = Arena(memory, number << OFFSET_BITS, weights)
        return self.by_number[number]

    def remove(self, address: int) -> None:
        del self.by_number[address >> OFFSET_BITS]

    def holding(self, address: int) -> Arena | None:
        return self.by_number.get(address >> OFFSET_BITS)

    def locate(self, address: int) -> tuple[Memory, int]:
        """A tensor with no elements may lie nowhere. It gets an empty memory."""
        arena = self.by_number.get(address >> OFFSET_BITS)
        return (arena.memory, address - arena.base) if arena else (Memory(0), 0)
