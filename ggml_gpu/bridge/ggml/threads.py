"""How many threads a CPU backend really gets. OpenMP, or a small pool, may give it fewer than were asked for."""

from collections.abc import Callable

from ggml_gpu.bridge.ggml.abi import Pointer, ffi
from ggml_gpu.bridge.ggml.callbacks import callback
from ggml_gpu.bridge.ggml.library import COMPUTE, Library

_ALL_THREADS = -1


def _note(tensor: Pointer, thread: int, threads: int, data: Pointer) -> None:
    ffi.cast("int *", data)[0] = threads


_noting = callback("void(*)(tensor *, int, int, void *)", _note)


def count_threads(library: Library, compute: Callable[[Pointer], object]) -> int:
    """`compute` runs a graph on the backend. It is given one whose only op notes the count."""
    count = ffi.new("int *")
    node = ffi.new("tensor *", {"ne": [1] * 4, "op": library.op_number("custom"), "flags": COMPUTE})
    ffi.cast("custom_op *", node.op_params)[0] = (_noting, _ALL_THREADS, count)
    nodes = ffi.new("tensor *[]", [node])
    compute(ffi.new("cgraph *", {"n_nodes": 1, "nodes": nodes}))
    return int(count[0])
