"""How the CPU multiplies a convolution's patches: ggml_compute_forward_conv_2d_impl's batches."""

from dataclasses import replace

from ggml_gpu.core.graph import Node
from ggml_gpu.core.types import F16, F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.extra_buffers import PRODUCTS
from ggml_gpu.cpu.mul_mat import cpu_paths
from ggml_gpu.cpu.orders import LaneOrder
from ggml_gpu.cpu.profile import Setup

WORK_BUFFER = 16 << 20  # GGML_IM2COL_WORK_SIZE
_CACHE_LINE = 64  # which the CPU adds to that for each thread
_TILED_SLOT = 512 << 10  # of each thread in a tiled product


def batch_size(kernel: View, cpu: Setup) -> int:
    """The patches that fit its work buffer with their results. `kernel` has a row for each channel of the result."""
    count = (WORK_BUFFER + _CACHE_LINE * cpu.asked_threads) // (4 * (kernel.ne[0] + kernel.ne[1]))
    return count // 8 * 8 if count > 8 else count


def work_size(node: Node, cpu: Setup) -> int:
    """No less than ggml_graph_plan asks for a node. The buffer is as large as any node of the graph needs."""
    views = [view for view in (node.out, *node.sources) if view]
    if node.op in PRODUCTS:
        a, b = node.source(0), node.source(1)
        converted = 0 if b.type == F32 and a.type in (F32, F16) else 4 if a.type in (F32, F16) else 2
        routes = 8 * a.ne[2] * (node.source(2).elements + 16) if node.op == "mul_mat_id" else 0
        slots = (a.type.block > 1) * cpu.asked_threads * _TILED_SLOT
        return converted * b.elements + routes + slots + _CACHE_LINE
    if node.op.startswith("conv_transpose"):
        return 4 * (node.source(0).elements + node.source(1).elements)
    row = max(view.ne[0] for view in views[:4])
    rows = {"flash_attn_ext": 512 + node.out.ne[1], "gated_delta_net": 1 + views[-1].ne[0]}.get(node.op, 2)
    return 4 * cpu.asked_threads * row * rows


def batch_order(kernel: View, patches: int, cpu: Setup) -> LaneOrder:
    """No extra buffer type takes this op's weights."""
    (path,) = cpu_paths(replace(kernel, weight=None), View.packed(F32, (kernel.ne[0], patches)), cpu)
    assert isinstance(path.order, LaneOrder)
    return path.order
