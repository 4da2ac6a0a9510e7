"""Where a tensor's elements lie: ggml's ne and nb over a range of memory."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import itemgetter

from ggml_gpu.core.types import Type


@dataclass(frozen=True, eq=False)
class Memory:
    """Bytes on the GPU. The runtime gives it buffers when it is first used, and frees them with this object."""

    size: int
    scratch: str | None = None  # its name, if it is `scratch_memory`
    contents: bytes | None = field(default=None, repr=False)  # if it is a constant table


@functools.cache
def scratch_memory(name: str) -> Memory:
    """Memory that all plans share, so it holds a value only until it is next written. It is as large as they need."""
    return Memory(0, name)


@dataclass(slots=True, unsafe_hash=True)
class View:
    """It is never changed. It is not frozen only because that makes it four times as slow to build."""

    type: Type
    ne: tuple[int, ...]  # four lengths, innermost first
    nb: tuple[int, ...]  # four strides in bytes; nb[0] steps over a block
    memory: Memory
    offset: int = 0
    # The whole model weight that this is, or is a view of. The CPU repacks some weights.
    weight: "View | None" = field(default=None, repr=False)

    @staticmethod
    def packed(
        type: Type, ne: Sequence[int], memory: Memory | None = None, offset: int = 0, *, scratch: str | None = None
    ) -> "View":
        """A contiguous view, of new memory unless `memory` or the name of a scratch is given."""
        ne = (*ne, 1, 1, 1, 1)[:4]
        row = ne[0] // type.block * type.size
        nb = (type.size, row, row * ne[1], row * ne[1] * ne[2])
        return View(type, ne, nb, memory or (scratch_memory(scratch) if scratch else Memory(nb[3] * ne[3])), offset)

    @property
    def elements(self) -> int:
        return math.prod(self.ne)

    @property
    def rows(self) -> int:
        return math.prod(self.ne[1:])

    @property
    def blocks(self) -> tuple[int, ...]:
        """The lengths, with the first counted in blocks."""
        return (self.ne[0] // self.type.block, *self.ne[1:])

    @property
    def packed_size(self) -> int:
        return math.prod(self.ne) // self.type.block * self.type.size

    @property
    def extent(self) -> int:
        """The bytes from the first element to the end of the last, gaps included."""
        ne, nb = self.ne, self.nb
        if 0 in ne:
            return 0
        row = self.type.size + (ne[0] // self.type.block - 1) * nb[0]
        return row + (ne[1] - 1) * nb[1] + (ne[2] - 1) * nb[2] + (ne[3] - 1) * nb[3]

    @property
    def contiguous(self) -> bool:
        """As ggml_is_contiguous, which ignores the stride of a dimension of one."""
        expected = self.type.size
        for count, stride in zip(self.blocks, self.nb, strict=True):
            if count != 1 and stride != expected:
                return False
            expected *= count
        return True

    @property
    def dense_rows(self) -> bool:
        """Whether the elements of a row lie side by side."""
        return self.nb[0] == self.type.size

    def overlaps(self, other: "View") -> bool:
        return (
            self.memory is other.memory
            and self.offset < other.offset + other.extent
            and other.offset < self.offset + self.extent
        )

    def slice(self, axis: int, start: int, stop: int) -> "View":
        first = start // self.type.block if axis == 0 else start
        ne = (*self.ne[:axis], stop - start, *self.ne[axis + 1 :])
        return View(self.type, ne, self.nb, self.memory, self.offset + first * self.nb[axis], self.weight)

    def permuted(self, *order: int) -> "View":
        """The view whose axis i is this one's axis order[i]."""
        pick = itemgetter(*order)
        return View(self.type, pick(self.ne), pick(self.nb), self.memory, self.offset, self.weight)

    def moved(self, memory: Memory, distance: int) -> "View":
        """The same layout in another memory, where its offset is greater by `distance`."""
        weight = self.weight and self.weight.moved(memory, distance)
        return View(self.type, self.ne, self.nb, memory, self.offset + distance, weight)

    def __str__(self) -> str:
        return f"{self.type.name} ne={list(self.ne)}"
