"""ggml's RPC, by which a program computes on other machines."""

from pathlib import Path

from ggml_gpu.bridge.ggml.abi import Pointer

BACKEND = "RPC"  # the client's


def is_remote(cgraph: Pointer) -> bool:
    """Whether ggml-rpc-server made this graph: it is whole, and yet lists no leaves."""
    return bool(cgraph.size and not cgraph.n_leafs)


def is_server() -> bool:
    """Under another name, it is found out at its first graph."""
    return "rpc-server" in Path("/proc/self/exe").resolve().name
