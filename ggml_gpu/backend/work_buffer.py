"""A direct convolution's bits can depend on any node of the program's whole graph, which a backend gets in parts."""

from collections.abc import Collection

import numpy as np

from ggml_gpu.backend.tensors import array_at, is_work, op_of, read_node, use_counts
from ggml_gpu.bridge.ggml.abi import Pointer, ffi
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.ops.conv.products import DIRECT, has_unsettled_pixel, require_usual_work_buffer
from ggml_gpu.ops.target import Target


def require_settled_batches(
    cgraph: Pointer, ops: Collection[str], library: Library, target: Target, on_equal_cpu: bool = False
) -> None:
    """`ops` are the graph's. A CPU that has the profile's bits, and all of the graph, needs no looking after."""
    if not any(op in ops for op in DIRECT):
        return

    def work_among(addresses: list[int]) -> set[int]:
        tensors = {address: ffi.cast("tensor *", address) for address in addresses}
        return {address for address, one in tensors.items() if is_work(op_of(one, library), one.flags, one.ne)}

    own = work_among(array_at(cgraph.nodes, cgraph.n_nodes, np.int64).tolist())
    if any(has_unsettled_pixel(read_node(address, library), target) for address in own):
        # The CPU plans each of an eval callback's slices by itself.
        whole = own | work_among(use_counts(cgraph)[0].tolist()) if cgraph.uid else own
        if not (on_equal_cpu and whole == own):
            require_usual_work_buffer([read_node(address, library) for address in whole], target)
