"""`--check`: the CPU repeats a node, and any bit that differs is an error."""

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
from ggml_gpu.runtime.gpu import Gpu
from ggml_gpu.runtime.program import Program


class DifferenceError(Error):
    """A node's bits differed from the CPU's."""


def compute_checked(cpu: Cpu, gpu: Gpu, node: Node, op_id: int, target: Target, program: Program, label: str) -> None:
    """`program` computes the node on the GPU."""
    expected = on_host(cpu, gpu, node, op_id, target)
    program.submit()
    comparison = compare(elements(node.out, expected), elements(node.out, download(gpu, node.out)))
    if comparison.differing:
        operands = ", ".join(str(view) for view in node.sources if view)
        share = f"{comparison.differing:,} of {comparison.values:,} values differ"
        raise DifferenceError(f"{label!r} = {node.op}({operands}): {share}; {comparison.first}")


def elements(view: View, extent: NDArray[np.uint8]) -> NDArray[Any]:
    """The view's values in order, or the bytes of its blocks if NumPy has no type for them."""
    strided = np.lib.stride_tricks.as_strided(extent, (*view.blocks[::-1], view.type.size), (*view.nb[::-1], 1))
    flat = np.ascontiguousarray(strided).reshape(-1)
    if view.type.name == "bf16":
        return (flat.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return flat.view(view.type.dtype or np.uint8)
