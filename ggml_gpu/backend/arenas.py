"""ggml's buffers. Each is one Memory, under a made-up address that says which."""

import itertools
from dataclasses import dataclass

from ggml_gpu.bridge.ggml.abi import Pointer
from ggml_gpu.core.view import Memory
from ggml_gpu.runtime.gpu import MAX_MEMORY

OFFSET_BITS = MAX_MEMORY.bit_length()  # the low bits of an address. The others are its arena's number
_WEIGHTS = 1  # a buffer's usage
_numbers = itertools.count(1 << 8)  # past every real address, and never used twice


@dataclass
class Arena:
    memory: Memory
    base: int
    buffer: Pointer = None  # ggml's
    # Whether it was ever cleared or computed into. Weights never are.
    changed: bool = False

    def holds_weights(self, remote: bool = False) -> bool:
        return not self.changed if remote else bool(self.buffer.usage == _WEIGHTS)


class Arenas:
    def __init__(self) -> None:
        self.by_number: dict[int, Arena] = {}  # in ascending order

    @property
    def size(self) -> int:
        return sum(arena.memory.size for arena in self.by_number.values())

    def add(self, memory: Memory) -> Arena:
        number = next(_numbers)
        self.by_number[number] = Arena(memory, number << OFFSET_BITS)
        return self.by_number[number]

    def remove(self, address: int) -> None:
        del self.by_number[address >> OFFSET_BITS]

    def holding(self, address: int) -> Arena | None:
        return self.by_number.get(address >> OFFSET_BITS)

    def locate(self, address: int) -> tuple[Memory, int]:
        """A tensor that ggml only asks about, or one with no elements, may lie nowhere. It gets an empty memory."""
        arena = self.by_number.get(address >> OFFSET_BITS)
        return (arena.memory, address - arena.base) if arena else (Memory(0), 0)
