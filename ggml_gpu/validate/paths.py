"""The path that a stock CPU takes for a node of llama.cpp's graph, as the planner knows it."""

from typing import NamedTuple

from ggml_gpu.backend.tensors import read_node
from ggml_gpu.bridge.ggml.abi import Pointer
from ggml_gpu.bridge.ggml.library import WEIGHTS
from ggml_gpu.core.errors import UnsupportedError
from ggml_gpu.core.graph import Node
from ggml_gpu.cpu.attention import cpu_path
from ggml_gpu.cpu.mul_mat import cpu_paths, takes_transform
from ggml_gpu.cpu.profile import Setup
from ggml_gpu.hosts.llama import libllama

_SPLITS = "attention splits its keys by thread count from token 257, when the padded cache has 512 cells"
_PRODUCTS = {
    "vec_dot": "one dot product at a time",
    "tinyblas": "tinyBLAS",
    "tiled": "the tiled product",
    "amx": "AMX's kernels",
    "repack gemm": "repacked weights by four columns",
    "repack gemv": "repacked weights by one column",
}


class Way(NamedTuple):
    order: object  # equal for ways that sum alike
    text: str
    rule: str = ""  # when the CPU goes this way, if the text does not say


def node_of(tensor: Pointer) -> Node:
    """The types, shapes and parameters of a node on any device."""
    first = tensor.src[0]
    return read_node(tensor, libllama.library(), bool(first and first.buffer and first.buffer.usage == WEIGHTS))


def way_of(node: Node, cpu: Setup, column: int = 0) -> Way | None:
    """None for an op that has one path. A product may take another for its last columns."""
    if node.op == "flash_attn_ext":
        path = cpu_path(node, cpu)
        if path.name != "split KV":
            return Way(path.name, f"attention's {path.name} path, as {path.why}")
        return Way(path.chunk_size, f"attention's split KV path, with {path.chunk_size:,} keys to a thread", _SPLITS)
    if node.op != "mul_mat":
        return None
    if takes_transform(node, cpu):
        return Way("hadamard", "the fast Hadamard transform")
    try:
        parts = cpu_paths(node.source(0), node.source(1), cpu)
    except UnsupportedError:
        return None
    part = parts[0] if column < len(parts[0].columns) else parts[-1]
    return Way(part.order, f"{_PRODUCTS.get(part.name, part.name)}, for a batch of {node.source(1).ne[1]:,}")
