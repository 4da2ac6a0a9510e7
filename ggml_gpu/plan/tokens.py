"""Compiling the shapes of one token's graph into its kernels, which are too short to fetch and divide them."""

from dataclasses import replace

from ggml_gpu.core.graph import Dispatch, Graph
from ggml_gpu.ops.attention.kernels import FEW_KEYS

_OF_KEYS = (
    *("k", "v", "mask", "kv_rows", "dots", "states"),
    *("keys", "first_key", "all_keys", "chunks", "first_chunk", "chunk_size", "merged", "groups"),
)


def is_token(graph: Graph) -> bool:
    """Whether it multiplies a model's weights, and each by one column."""
    products = [node for node in graph.nodes if node.op == "mul_mat" and node.source(0).weight]
    return bool(products) and all(node.source(1).rows == 1 for node in products)


def with_known_shapes(dispatch: Dispatch) -> Dispatch:
    """Nothing that grows with the cache is compiled in. Nor are the products: they gain more by sharing their code."""
    if dispatch.shader == "ops/attention/rows_fast" and dispatch.params["all_keys"] == FEW_KEYS:
        return replace(dispatch, varying=())  # these have a kernel of their own anyway
    if dispatch.shader in ("ops/attention/rows_fast", "ops/attention/merge"):
        return replace(dispatch, varying=_OF_KEYS)
    if dispatch.shader == "ops/rope/into_cache" or (dispatch.prepares == "columns" and dispatch.views["b"].rows == 1):
        return replace(dispatch, varying=())
    return dispatch
