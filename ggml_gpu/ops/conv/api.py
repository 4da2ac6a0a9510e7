"""Convolutions and pools. Shapes are in NumPy's order here: a kernel is (out, in, y, x), an image (n, in, y, x).

s, p and d are the step, the padding with zeros and the dilation, along x (0), y (1) and z (2).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ggml_gpu.core.enums import ENUMS
from ggml_gpu.core.errors import expect
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.types import F32, type_named
from ggml_gpu.core.view import View
from ggml_gpu.ops.base import apply, expect_tensors, op_params
from ggml_gpu.ops.conv import products, transposed, windows  # noqa: F401, as they register their ops
from ggml_gpu.ops.copy import cont
from ggml_gpu.ops.matmul.api import mul_mat
from ggml_gpu.ops.views import permute, reshape_2d, reshape_3d, reshape_4d

__all__ = ["conv_1d", "conv_1d_dw", "conv_2d", "conv_2d_direct", "conv_2d_dw_direct", "conv_3d_direct"]
__all__ += ["conv_transpose_1d", "conv_transpose_2d_p0", "im2col", "im2col_3d", "pool_1d", "pool_2d"]


def im2col(
    a: Tensor, b: Tensor, s0: int, s1: int, p0: int, p1: int, d0: int, d1: int, is_2d: bool, dst_type: str
) -> Tensor:
    """A row for each patch of `b` that the kernel `a` covers. Only the shape of `a` matters."""
    expect_tensors("im2col", a, b)
    params = op_params("im2col", "7i", s0, s1, p0, p1, d0, d1, bool(is_2d))
    _expect_channels("im2col", a, b, 2 if is_2d else 1)
    if is_2d:
        ne = (a.view.elements // max(a.ne[3], 1), *_outputs("im2col", a, b, s0, s1, p0, p1, d0, d1), b.ne[3])
    else:
        expect(b.ne[3] == 1, f"im2col: signals have at most three dimensions, not {b.shape}")
        ne = (a.ne[0] * a.ne[1], *_outputs("im2col", a, b, s0, p0, d0), b.ne[2])
    return apply("im2col", View.packed(type_named(dst_type), ne), b.ndim, a, b, params=params)


def im2col_3d(
    a: Tensor, b: Tensor, channels: int,
    s0: int, s1: int, s2: int, p0: int, p1: int, p2: int, d0: int, d1: int, d2: int, dst_type: str,
) -> Tensor:  # fmt: skip
    """As im2col, for a kernel (out * channels, z, y, x) and volumes (n * channels, z, y, x)."""
    expect_tensors("im2col_3d", a, b)
    settings = (s0, s1, s2, p0, p1, p2, d0, d1, d2)
    params = op_params("im2col_3d", "10i", *settings, channels)
    expect(0 < channels <= b.ne[3], f"im2col_3d: {b.shape} does not have {channels} channels")
    width, height, depth = _outputs("im2col_3d", a, b, *settings)
    ne = (a.ne[0] * a.ne[1] * a.ne[2] * channels, width, height, depth * (b.ne[3] // channels))
    return apply("im2col_3d", View.packed(type_named(dst_type), ne), 4, a, b, params=params)


def conv_1d(a: Tensor, b: Tensor, s0: int, p0: int, d0: int) -> Tensor:
    """Convolves signals (n, in, x) with a kernel (out, in, x). Like ggml's, it rounds the signals to f16."""
    rows = im2col(a, b, s0, 0, p0, 0, d0, 0, False, _patch_type(a))
    sums = reshape_3d(_rows_by_kernel(rows, a, a.ne[2]), rows.ne[1], rows.ne[2], a.ne[2])
    return _like(b, cont(permute(sums, 0, 2, 1, 3)))


def conv_1d_dw(a: Tensor, b: Tensor, s0: int, p0: int, d0: int) -> Tensor:
    """Convolves each channel of one signal (channels, x) with its own row of a kernel (channels, 1, x)."""
    expect_tensors("conv_1d_dw", a, b)
    rows = im2col(a, reshape_4d(b, b.ne[0], 1, *b.ne[1:3]), s0, 0, p0, 0, d0, 0, False, _patch_type(a))
    sums = mul_mat(rows, a)
    return reshape_2d(sums, sums.ne[0], sums.ne[2])


def conv_2d(a: Tensor, b: Tensor, s0: int, s1: int, p0: int, p1: int, d0: int, d1: int) -> Tensor:
    """Convolves images with a kernel. Like ggml's, it rounds the images to f16; conv_2d_direct does not."""
    rows = im2col(a, b, s0, s1, p0, p1, d0, d1, True, _patch_type(a))
    sums = reshape_4d(_rows_by_kernel(rows, a, a.ne[3]), rows.ne[1], rows.ne[2], rows.ne[3], a.ne[3])
    return _like(b, cont(permute(sums, 0, 1, 3, 2)))


def conv_2d_direct(a: Tensor, b: Tensor, s0: int, s1: int, p0: int, p1: int, d0: int, d1: int) -> Tensor:
    """Convolves f32 images with an f32 or f16 kernel."""
    op, settings = "conv_2d_direct", (s0, s1, p0, p1, d0, d1)
    expect_tensors(op, a, b)
    params = op_params(op, "6i", *settings)
    _expect_channels(op, a, b, 2)
    out = View.packed(F32, (*_outputs(op, a, b, *settings), a.ne[3], b.ne[3]))
    return apply("conv_2d", out, b.ndim, a, b, params=params)


def conv_2d_dw_direct(a: Tensor, b: Tensor, s0: int, s1: int, p0: int, p1: int, d0: int, d1: int) -> Tensor:
    """Convolves each channel of the images with its own plane of a kernel (channels, 1, y, x)."""
    op, settings = "conv_2d_dw_direct", (s0, s1, p0, p1, d0, d1)
    expect_tensors(op, a, b)
    params = op_params(op, "6i", *settings)
    expect(a.ne[2:] == (1, b.ne[2]), f"{op}: the kernel {a.shape} must have one plane for each channel of {b.shape}")
    out = View.packed(F32, (*_outputs(op, a, b, *settings), *b.ne[2:]))
    if windows.has_channels_first(b.view):
        out = replace(out, nb=(4 * out.ne[2], 4 * out.ne[2] * out.ne[0], 4, out.nb[3]))
    return apply("conv_2d_dw", out, b.ndim, a, b, params=params)


def conv_3d_direct(
    a: Tensor, b: Tensor, s0: int, s1: int, s2: int, p0: int, p1: int, p2: int, d0: int, d1: int, d2: int,
    channels: int, n: int, out_channels: int,
) -> Tensor:  # fmt: skip
    """Convolves volumes (n * channels, z, y, x) with a kernel (out_channels * channels, z, y, x)."""
    op, settings = "conv_3d_direct", (s0, s1, s2, p0, p1, p2, d0, d1, d2)
    expect_tensors(op, a, b)
    params = op_params(op, "12i", *settings, channels, n, out_channels)
    agree = channels > 0 and (a.ne[3], b.ne[3]) == (channels * out_channels, channels * n)
    expect(agree, f"{op}: {a.shape} and {b.shape} are not {n} volumes from {channels} to {out_channels} channels")
    out = View.packed(F32, (*_outputs(op, a, b, *settings), out_channels * n))
    return apply("conv_3d", out, b.ndim, a, b, params=params)


def conv_transpose_1d(a: Tensor, b: Tensor, s0: int, p0: int, d0: int) -> Tensor:
    """Spreads one signal (in, x) through a kernel (in, out, x). ggml takes only p0 = 0 and d0 = 1."""
    op = "conv_transpose_1d"
    expect_tensors(op, a, b)
    params = op_params(op, "3i", s0, p0, d0)
    expect(s0 > 0 and (p0, d0) == (0, 1), f"{op}: s0 must be positive, p0 must be 0 and d0 must be 1")
    expect(a.ne[2:] == (b.ne[1], 1) and b.ne[2:] == (1, 1), f"{op}: shapes {a.shape} and {b.shape} do not match")
    return apply(op, View.packed(F32, ((b.ne[0] - 1) * s0 + a.ne[0], a.ne[1])), b.ndim, a, b, params=params)


def conv_transpose_2d_p0(a: Tensor, b: Tensor, stride: int) -> Tensor:
    """Spreads images through a kernel (in, out, y, x)."""
    op = "conv_transpose_2d_p0"
    expect_tensors(op, a, b)
    params = op_params(op, "i", stride)
    expect(stride > 0, f"{op}: the stride must be positive")
    expect(a.ne[3] == b.ne[2], f"{op}: the kernel {a.shape} and the image {b.shape} differ in their channels")
    out = View.packed(F32, (*((b.ne[axis] - 1) * stride + a.ne[axis] for axis in (0, 1)), a.ne[2], b.ne[3]))
    return apply("conv_transpose_2d", out, b.ndim, a, b, params=params)


def pool_1d(a: Tensor, op: str, k0: int, s0: int, p0: int) -> Tensor:
    """The "max" or "avg" of each window of k0 elements in a row. An average leaves the padding out."""
    return _pool("pool_1d", a, op, [k0], [s0], [p0])


def pool_2d(a: Tensor, op: str, k0: int, k1: int, s0: int, s1: int, p0: float, p1: float) -> Tensor:
    """The "max" or "avg" of each window. An average counts the padding. A pad of 0.5 adds one pixel at the end."""
    return _pool("pool_2d", a, op, [k0, k1], [s0, s1], [p0, p1])


def _pool(name: str, a: Tensor, op: str, taps: Sequence[int], steps: Sequence[int], pads: Sequence[float]) -> Tensor:
    expect_tensors(name, a)
    expect(op in ENUMS["pool"], f"{name}: the op must be 'max' or 'avg', not {op!r}")
    expect(all(isinstance(p, int | float) and abs(p) < 1 << 24 for p in pads), f"{name}: cannot pad by {list(pads)}")
    params = op_params(name, f"{1 + 3 * len(taps)}i", ENUMS["pool"].index(op), *taps, *steps, *map(int, pads))
    expect(min(*taps, *steps) > 0, f"{name}: windows and steps must be positive")
    # ggml works the lengths out in f32.
    size, k, s, p = (np.array(values, np.float32) for values in (a.ne[: len(taps)], taps, steps, pads))
    outputs = [int(length) for length in (size + 2 * p - k) / s + 1]
    expect(min(outputs) > 0, f"{name}: the window is larger than {a.shape} with its padding")
    return apply(name, View.packed(F32, (*outputs, *a.ne[len(taps) :])), a.ndim, a, params=params)


def _expect_channels(op: str, a: Tensor, b: Tensor, axis: int) -> None:
    expect(a.ne[axis] == b.ne[axis], f"{op}: the kernel {a.shape} and the input {b.shape} differ in their channels")


def _outputs(op: str, a: Tensor, b: Tensor, *settings: int) -> list[int]:
    """The result's length along each axis, from the steps, then the pads, then the dilations."""
    axes = len(settings) // 3
    lengths = []
    for axis in range(axes):
        step, pad, dilation = settings[axis::axes]
        expect(step > 0 and dilation > 0, f"{op}: steps and dilations must be positive")
        room = b.ne[axis] + 2 * pad - dilation * (a.ne[axis] - 1) - 1
        # C rounds the quotient toward zero, so a kernel that overhangs by less than a step gives one output.
        expect(room > -step, f"{op}: the kernel {a.shape} is larger than {b.shape} with its padding")
        lengths.append(max(room, 0) // step + 1)
    return lengths


def _patch_type(a: Tensor) -> str:
    expect_tensors("a convolution", a)
    return "f32" if a.type == "bf16" else "f16"


def _rows_by_kernel(rows: Tensor, a: Tensor, channels: int) -> Tensor:
    return mul_mat(reshape_2d(rows, rows.ne[0], rows.view.rows), reshape_2d(a, rows.ne[0], channels))


def _like(b: Tensor, result: Tensor) -> Tensor:
    """The result, with no more of NumPy's dimensions than the input."""
    return Tensor(result.device, result.view, b.ndim, result.work)
