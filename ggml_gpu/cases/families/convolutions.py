"""Cases of the convolutions, and of the ops that fuse into them and into float products. Shapes are NumPy's."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ggml_gpu.cases.case import Case
from ggml_gpu.cases.inputs import KINDS, Inputs
from ggml_gpu.cpu.profile import STOCK_PROFILES

Shape = tuple[int, ...]

SAME = (1, 1, 1, 1, 1, 1)  # the steps, pads and dilations that keep the size under a 3 x 3 kernel
_UNEVEN = (2, 3, 4, 2, 2, 1)
_UNEVEN_3D = (2, 1, 3, 1, 2, 1, 1, 2, 1)
ACTIVATIONS = {
    "relu": (),
    "clamp": (-0.5, 1.5),
    "leaky_relu": (0.1, False),
    "sigmoid": (),
    "tanh": (),
    "hardsigmoid": (),
    "hardswish": (),
}


def convolved(
    op: str, type: str, kernel: Shape, image: Shape, *arguments: Any, then: str = "", **settings: Any
) -> Case:
    """With `then`, a bias for each channel and that activation follow."""

    def build(g: Any, inputs: Inputs) -> Any:
        result = getattr(g, op)(g.tensor(inputs.matrix(type, *kernel)), g.tensor(inputs.floats(*image)), *arguments)
        if not then:
            return result
        bias = inputs.floats(kernel[0])
        per_channel = bias if op == "mul_mat" else bias.reshape(-1, *[1] * (len(kernel) - 2))
        return getattr(g, then)(g.add(result, g.tensor(per_channel)), *ACTIVATIONS[then])

    detail = f"{type} {kernel} on {image} {list(arguments)}{then and ' then a bias and '}{then}"
    return Case(op, detail, build, **settings)


def unet_block(width: int, height: int, **settings: Any) -> Case:
    """The graph of examples/unet_block.py."""

    def build(g: Any, inputs: Inputs) -> Any:
        below, skip = (g.tensor(inputs.floats(8, height // by, width // by)) for by in (2, 1))
        joined = g.concat(g.upscale(below, 2, "nearest"), skip, 2)
        x = g.conv_2d_direct(g.tensor(inputs.matrix("f16", 4, 16, 3, 3)), joined, *SAME)
        bias, scale, shift = (g.tensor(inputs.floats(4, 1, 1)) for _ in range(3))
        return g.relu(g.add(g.mul(g.add(x, bias), scale), shift))

    return Case("conv_2d_direct", f"in a U-Net block at {width}x{height}", build, **settings)


def _channels_first(op: str, type: str, kernel: Shape, **settings: Any) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        image = g.permute(g.tensor(inputs.floats(2, 8, 11, 19)), 2, 0, 1, 3)
        weights = g.tensor(inputs.matrix(type, *kernel))
        turned = g.permute(weights, 3, 2, 0, 1) if op == "conv_2d_dw_direct" else weights
        return g.cont(getattr(g, op)(turned, image, 2, 1, 1, 1, 1, 2))

    return Case(op, f"{type} {kernel} with channels first", build, **settings)


def _halves_to_rows() -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        return g.im2col(*(g.tensor(inputs.matrix("f16", 2, 3, n, n)) for n in (3, 8)), *SAME, True, "f16")

    return Case("im2col", "of f16", build, "subnormal")


def _cropped_volume() -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        volume = g.view_4d(g.tensor(inputs.floats(6, 7, 8, 9)), 7, 6, 5, 4, 36, 288, 2016, 40)
        return g.im2col_3d(g.tensor(inputs.floats(2, 3, 2, 3)), volume, 2, *_UNEVEN_3D, "f32")

    return Case("im2col_3d", "of a view", build)


def single_last_patch(profile: str) -> Case:
    """The CPU's batches hold 7,224 of these patches, and there are 7,225."""
    return convolved("conv_2d_direct", "f16", (4, 64, 3, 3), (64, 85, 85), *SAME, kind="heavy", profile=profile)


def _residual(op: str, kernel: Shape, *arguments: Any) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        x = g.tensor(inputs.floats(*((9, 12) if op == "mul_mat" else (2, 12, 7, 9))))
        y = getattr(g, op)(g.tensor(inputs.matrix("f16", *kernel)), x, *arguments)
        return g.add(x, g.mul(y, g.tensor(np.array([0.3], np.float32))))

    return Case(op, "scaled, and added to its input", build)


def fused() -> Iterator[Case]:
    """The cases in which every op after the product runs in its last pass."""
    for then in ACTIVATIONS:
        yield convolved("conv_2d_direct", "f16", (4, 3, 3, 3), (2, 3, 9, 11), *SAME, then=then, kind="heavy")
    for kind in KINDS:
        yield unet_block(20, 12, kind=kind)
        yield convolved("conv_2d", "f16", (8, 40, 3, 3), (2, 40, 4, 5), *SAME, then="leaky_relu", kind=kind)
        yield convolved("mul_mat", "f16", (10, 77), (3, 77), then="relu", kind=kind)
    yield unet_block(20, 12, profile="avx512")
    yield convolved("conv_1d", "f16", (6, 5, 3), (2, 5, 30), 2, 1, 1, then="hardswish")
    yield convolved("mul_mat", "f32", (100, 40), (90, 40), then="clamp")  # in tiles
    yield convolved("mul_mat", "f32", (100, 300), (90, 300), then="clamp", kind="subnormal")  # which split K
    yield _residual("conv_2d", (12, 12, 3, 3), *SAME)
    yield _residual("mul_mat", (12, 12))


def _products(profile: str) -> Iterator[Case]:
    for kind in KINDS:
        settings: dict[str, Any] = {"kind": kind, "profile": profile}
        yield convolved("conv_2d_direct", "f16", (12, 5, 3, 2), (2, 5, 13, 11), *_UNEVEN, **settings)
        yield convolved("conv_2d_direct", "f32", (3, 13, 3, 3), (13, 6, 7), *SAME, **settings)  # vec_dot, with a tail
        yield convolved("conv_2d_direct", "f16", (4, 61, 3, 3), (61, 3, 3), *SAME, **settings)  # which splits K
        yield convolved("conv_2d_direct", "f16", (68, 59, 3, 3), (59, 8, 9), *SAME, **settings)  # and in tiles
        yield convolved("conv_2d", "f16", (3, 12, 3, 3), (2, 12, 5, 7), *SAME, **settings)
    yield single_last_patch(profile)
    yield convolved("conv_1d", "f32", (5, 7, 4), (3, 7, 40), 1, 2, 3, profile=profile)
    yield convolved("conv_1d_dw", "f16", (9, 1, 5), (9, 33), 2, 2, 2, profile=profile)
    yield convolved("conv_3d_direct", "f16", (4 * 3, 2, 3, 2), (2 * 3, 7, 6, 5), *_UNEVEN_3D, 3, 2, 4, profile=profile)
    for type in ("f32", "f16"):
        yield convolved("conv_transpose_1d", type, (77, 3, 5), (77, 9), 2, 0, 1, profile=profile)
        yield convolved("conv_2d_dw_direct", type, (5, 1, 3, 7), (2, 5, 13, 17), *SAME, profile=profile)
        yield _channels_first("conv_2d_dw_direct", type, (3, 3, 1, 19), profile=profile)


def cases() -> Iterator[Case]:
    yield from fused()
    for profile in STOCK_PROFILES:
        yield from _products(profile)
    yield convolved("conv_2d_direct", "f16", (132, 3, 3, 3), (2, 3, 30, 33), *_UNEVEN)  # tiles that sum all of K
    yield convolved("conv_2d_direct", "f16", (4, 9, 3, 3), (9, 3, 3), 1, 1, 0, 0, 1, 1)  # one patch
    yield convolved("conv_2d_direct", "f16", (4, 2, 4, 4), (2, 9, 3), 2, 2, 0, -1, 1, 1)  # a kernel that overhangs
    yield convolved("conv_2d_direct", "f16", (4, 9, 3, 3), (9, 5, 6), *SAME, profile="invariant")
    yield convolved("conv_2d", "f16", (4, 3, 4, 4), (3, 16, 16), 4, 4, 0, 0, 1, 1, quick=True)
    yield _channels_first("conv_2d_direct", "f16", (4, 19, 3, 3))
    for kind in KINDS:
        yield convolved("im2col", "f16", (1, 3, 3, 2), (2, 3, 9, 10), *_UNEVEN, True, "f16", kind=kind)
        yield convolved("conv_2d_dw_direct", "f32", (3, 1, 2, 9), (3, 8, 21), *_UNEVEN, kind=kind)
        yield convolved("conv_transpose_2d_p0", "f16", (45, 2, 3, 4), (2, 45, 4, 5), 2, kind=kind)
    yield convolved("conv_transpose_2d_p0", "f32", (3, 2, 2, 2), (3, 4, 5), 3)  # which leaves gaps
    yield convolved("im2col", "f32", (1, 4, 3), (2, 4, 19), 3, 0, 3, 0, 3, 0, False, "f32")
    yield convolved("im2col_3d", "f16", (3, 2, 3, 2), (6, 7, 6, 5), 3, *_UNEVEN_3D, "f16")
    yield _halves_to_rows()
    yield _cropped_volume()
