"""The tensor of the Python API: a view, and the nodes that must run before it is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ggml_gpu.core.errors import ArgumentError
from ggml_gpu.core.graph import Graph, Node
from ggml_gpu.core.view import View


class Engine(Protocol):
    """What tensors and ops need of their device."""

    def tensor(self, array: ArrayLike, type: str | None = None, *, weight: bool = False) -> "Tensor": ...

    def check(self, node: Node) -> None:
        """Raises UnsupportedError unless the device can compute the node exactly."""

    def read(self, tensor: "Tensor") -> NDArray[np.uint8]: ...

    def expanded(self, tensor: "Tensor") -> "Tensor":
        """As f32."""


@dataclass(eq=False)
class Work:
    """A node and the work that it waits for. Both are dropped once it has run, which frees its sources."""

    node: Node | None
    after: Sequence["Work"]

    def pending(self) -> list["Work"]:
        """What has not run yet, sources first. It does not recurse, as graphs can be deep."""
        order: list[Work] = []
        seen = set()
        stack = [(self, False)]
        while stack:
            work, ready = stack.pop()
            if ready:
                order.append(work)
            elif work.node is not None and work not in seen:
                seen.add(work)
                stack.append((work, True))
                stack.extend((earlier, False) for earlier in reversed(work.after))
        return order


def graph_of(works: Sequence[Work]) -> Graph:
    """The graph of pending work, of which only the last result is wanted."""
    nodes = [work.node for work in works if work.node]
    makers = {node.out.memory: index for index, node in enumerate(nodes[:-1])}
    readers: dict[int, list[tuple[int, int]]] = {}
    for index, node in enumerate(nodes):
        for place, source in enumerate(node.sources):
            if source and makers.get(source.memory, index) < index:
                readers.setdefault(makers[source.memory], []).append((index, place))
    return Graph(nodes, readers)


class Tensor:
    """A tensor on a device. Ops build a graph; `numpy` and `tobytes` run it."""

    def __init__(self, device: Engine, view: View, dimensions: int, work: Work | None = None) -> None:
        self.device = device
        self.view = view
        self.work = work or Work(None, ())
        # ggml always has four dimensions. NumPy shapes keep those that the user gave, and any that grew.
        self.ndim = max([dimensions, *(axis + 1 for axis, length in enumerate(view.ne) if length != 1)])

    @property
    def type(self) -> str:
        return self.view.type.name

    @property
    def ne(self) -> tuple[int, ...]:
        return self.view.ne

    @property
    def nb(self) -> tuple[int, ...]:
        return self.view.nb

    @property
    def shape(self) -> tuple[int, ...]:
        """The elements along each axis in NumPy's order, which is `ne` reversed."""
        return self.ne[: self.ndim][::-1]

    @property
    def nbytes(self) -> int:
        return self.view.packed_size

    def numpy(self) -> NDArray[Any]:
        """A copy on the host. A type that NumPy lacks comes as uint8 rows of blocks."""
        data = self.device.read(self)
        if dtype := self.view.type.dtype:
            return data.view(dtype).reshape(self.shape)
        return data.reshape(*self.shape[:-1], self.view.type.row_size(self.ne[0]))

    def tobytes(self) -> bytes:
        """The elements in ggml's contiguous layout."""
        return self.device.read(self).tobytes()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        """The values. A type that NumPy lacks comes as float32, as ggml expands it."""
        if copy is False:
            raise ValueError("a tensor lies on the GPU, so an array of it is always a copy")
        return np.asarray((self if self.view.type.dtype else self.device.expanded(self)).numpy(), dtype)

    def __bool__(self) -> bool:
        if self.view.elements != 1:
            raise ArgumentError(f"a tensor of shape {self.shape} is neither true nor false; ask np.any or np.all")
        return bool(np.asarray(self))

    def __repr__(self) -> str:
        return f"Tensor(type={self.type!r}, shape={self.shape})"
