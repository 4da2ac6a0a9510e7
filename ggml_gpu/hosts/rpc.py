"""ggml's RPC, by which a program computes on other machines."""

from ggml_gpu.bridge.ggml.abi import Pointer

BACKEND = "RPC"  # the client's


def is_remote(cgraph: Pointer) -> bool:
    """Whether ggml-rpc-server made this graph: it is whole, and yet lists no leaves."""
    return bool(cgraph.size and not cgraph.n_leafs)
