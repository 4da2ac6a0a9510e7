"""`--check`: the CPU repeats each node, and then the fused kernels must leave the same. Any other bit is an error."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.backend.fallback import download, on_host
from ggml_gpu.cases.cpus import Cpu
from ggml_gpu.core.compare import compare
from ggml_gpu.core.errors import Error
from ggml_gpu.core.graph import Node
from ggml_gpu.core.view import View
from ggml_gpu.ops.target import Target
from ggml_gpu.runtime import transfer
from ggml_gpu.runtime.gpu import Gpu
from ggml_gpu.runtime.program import Program


class DifferenceError(Error):
    """A node's bits differed from the CPU's."""


def compute_checked(cpu: Cpu, gpu: Gpu, node: Node, op_id: int, target: Target, program: Program, label: str) -> None:
    """`program` computes the node on the GPU."""
    expected = on_host(cpu, gpu, node, op_id, target)
    program.submit()
    _require_equal(gpu, node, expected, f"{label!r} = ")


class FusedCheck:
    """Runs some nodes a second time, from the same memory. Only the `private` results may go unstored."""

    def __init__(self, gpu: Gpu, nodes: Sequence[Node], private: Collection[int], labels: Sequence[str]) -> None:
        self._gpu, self._nodes, self._labels = gpu, nodes, labels
        self._lasting = [
            index
            for index, node in enumerate(nodes)
            if index not in private and not any(at > index and node.out.overlaps(nodes[at].out) for at in private)
        ]
        self._before: dict[View, NDArray[np.uint8]] = {}

    def save(self) -> None:
        self._before = {node.out: download(self._gpu, node.out) for node in self._nodes}

    def compare(self, program: Program) -> None:
        """The nodes have just been computed one by one, and confirmed. `program` computes them fused."""
        expected = {index: download(self._gpu, self._nodes[index].out) for index in self._lasting}
        while self._before:
            view, data = self._before.popitem()
            transfer.write(self._gpu, view.memory, view.offset, data.data)
        program.submit()
        for index, data in expected.items():
            group = f"fused with the nodes from {self._labels[0]!r}"
            _require_equal(self._gpu, self._nodes[index], data, f"{group}, {self._labels[index]!r} = ")


def _require_equal(gpu: Gpu, node: Node, expected: NDArray[np.uint8], subject: str) -> None:
    comparison = compare(elements(node.out, expected), elements(node.out, download(gpu, node.out)))
    if comparison.differing:
        operands = ", ".join(str(view) for view in node.sources if view)
        share = f"{comparison.differing:,} of {comparison.values:,} values differ"
        raise DifferenceError(f"{subject}{node.op}({operands}): {share}; {comparison.first}")


def elements(view: View, extent: NDArray[np.uint8]) -> NDArray[Any]:
    """The view's values in order, or the bytes of its blocks if NumPy has no type for them."""
    strided = np.lib.stride_tricks.as_strided(extent, (*view.blocks[::-1], view.type.size), (*view.nb[::-1], 1))
    flat = np.ascontiguousarray(strided).reshape(-1)
    if view.type.name == "bf16":
        return (flat.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return flat.view(view.type.dtype or np.uint8)
