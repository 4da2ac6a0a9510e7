"""How the CPU multiplies a convolution's patches: ggml_compute_forward_conv_2d_impl's batches."""

from dataclasses import replace

from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.mul_mat import cpu_paths
from ggml_gpu.cpu.orders import LaneOrder
from ggml_gpu.cpu.profile import Setup

_WORK_BUFFER = 16 << 20  # GGML_IM2COL_WORK_SIZE
_CACHE_LINE = 64  # which the CPU adds to that for each thread


def batch_size(kernel: View, cpu: Setup) -> int:
    """The patches that fit its work buffer with their results. `kernel` has a row for each channel of the result."""
    count = (_WORK_BUFFER + _CACHE_LINE * cpu.threads) // (4 * (kernel.ne[0] + kernel.ne[1]))
    return count // 8 * 8 if count > 8 else count


def batch_order(kernel: View, patches: int, cpu: Setup) -> LaneOrder:
    """No extra buffer type takes this op's weights."""
    (path,) = cpu_paths(replace(kernel, weight=None), View.packed(F32, (kernel.ne[0], patches)), cpu)
    assert isinstance(path.order, LaneOrder)
    return path.order
