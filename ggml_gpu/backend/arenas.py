"""ggml's buffers. Each is one Memory, under a made-up address that says which."""

import itertools
from dataclasses import dataclass

from ggml_gpu.core.view import Memory
from ggml_gpu.runtime.gpu import MAX_MEMORY

_numbers = itertools.count(1 << 8)  # past every real address, and never used twice


@dataclass
class Arena:
    memory: Memory
    base: int
    # Whether it was ever cleared or computed into. Weights never are.
    changed: bool = False


class Arenas:
    def __init__(self) -> None:
        self._arenas: dict[int, Arena] = {}

    @property
    def size(self) -> int:
        return sum(arena.memory.size for arena in self._arenas.values())

    def add(self, memory: Memory) -> Arena:
        number = next(_numbers)
        self._arenas[number] = Arena(memory, number * 2 * MAX_MEMORY)
        return self._arenas[number]

    def remove(self, address: int) -> None:
        del self._arenas[address // (2 * MAX_MEMORY)]

    def holding(self, address: int) -> Arena | None:
        return self._arenas.get(address // (2 * MAX_MEMORY))

    def locate(self, address: int) -> tuple[Memory, int]:
        number, offset = divmod(address, 2 * MAX_MEMORY)
        return self._arenas[number].memory, offset
