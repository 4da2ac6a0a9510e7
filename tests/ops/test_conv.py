"""Convolutions, pools and upscale: fusion, tiny bindings, the CPU's batches, and refusals."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import ggml_gpu as gg
from ggml_gpu.api.executor import Executor
from ggml_gpu.cases.cpus import on_cpu
from ggml_gpu.cases.families import convolutions
from ggml_gpu.cases.families.convolutions import SAME, convolved, unet_block
from ggml_gpu.cases.families.resampling import MODES, pooled, resized
from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.core.compare import compare
from ggml_gpu.core.errors import ArgumentError, UnsupportedError
from ggml_gpu.core.tensor import graph_of
from ggml_gpu.cpu import convolution
from ggml_gpu.ops.tuning import LAVAPIPE
from tests.graphs import dispatches, program_of


def each(cases):
    return pytest.mark.parametrize("case", list(cases), ids=lambda case: case.name)


def shaders_of(graph, target):
    return Counter(dispatch.shader for dispatch in dispatches(graph, target))


def differing(case, gpu, arithmetic):
    return compare(on_cpu(case), case.on_gpu(Executor(gpu, arithmetic))).differing


@each(case for case in convolutions.fused() if case.kind in ("random", "heavy"))
def test_fusion_leaves_no_other_kernel_and_changes_no_bit(case, gpu, arithmetic):
    fused, apart = case.gpu_graph(Executor(gpu, arithmetic)), case.gpu_graph(Executor(gpu, arithmetic))
    apart.device.target = replace(apart.device.target, fuse=False)
    graph = graph_of(fused.work.pending())
    assert not {"ops/elementwise", "ops/conv/im2col"} & set(shaders_of(graph, fused.device.target))
    assert shaders_of(graph, apart.device.target)["ops/elementwise"] >= 2
    assert not compare(apart.numpy(), fused.numpy()).differing


def test_a_result_that_takes_the_memory_of_the_image_is_not_fused(executor):
    image = executor.tensor(np.ones((4, 5, 5), np.float32))
    result = gg.relu(gg.conv_2d_direct(executor.tensor(np.ones((4, 4, 3, 3), np.float16)), image, *SAME))
    graph = graph_of(result.work.pending())
    conv, relu = graph.nodes
    assert shaders_of(replace(graph, nodes=[conv, replace(relu, out=image.view)]), executor.target)["ops/elementwise"]


def test_conv_2d_may_put_its_result_where_its_image_was(executor):
    inputs = Inputs("in place")
    kernel, image = executor.tensor(inputs.matrix("f16", 20, 20, 3, 3)), executor.tensor(inputs.floats(2, 20, 30, 30))
    result = gg.conv_2d(kernel, image, *SAME)
    graph = graph_of(result.work.pending())
    in_place = replace(graph, nodes=[*graph.nodes[:-1], replace(graph.nodes[-1], out=image.view)])
    expected = result.numpy()
    assert {"ops/conv/narrow", "ops/copy_quads"} <= set(shaders_of(in_place, executor.target))
    program_of(executor, in_place).submit()
    assert not compare(expected, image.numpy()).differing


def test_sums_that_fusion_never_stored_can_still_be_read(executor):
    sums = gg.conv_2d(*(executor.tensor(np.full((4, 4, 3, 3), x, np.float32)) for x in (-1, 2)), 1, 1, 0, 0, 1, 1)
    assert not gg.relu(sums).numpy().any()
    assert (sums.numpy() == -72).all()


def test_an_operand_that_repeats_in_the_middle_is_not_fused(assert_exact):
    case = convolved("conv_2d_direct", "f16", (4, 3, 3, 3), (3, 5, 6), *SAME)
    assert_exact(replace(case, build=lambda g, x: g.add(case.build(g, x), g.tensor(x.floats(4, 1, 6)))))


@pytest.mark.parametrize(
    ("kernel", "image", "first", "second"),
    [
        ((4, 61, 3, 3), (61, 3, 3), "conv/narrow", "float_finalize"),
        ((4, 61, 3, 3), (61, 40, 40), "conv/narrow", "float_repair"),
        ((68, 59, 3, 3), (59, 8, 9), "matmul/float_tiled", "float_finalize"),
        ((68, 59, 3, 3), (59, 40, 40), "matmul/float_tiled", "float_repair"),
    ],
)
def test_k_is_split_only_for_few_outputs(kernel, image, first, second, executor):
    result = gg.conv_2d_direct(*(executor.tensor(np.ones(shape, np.float32)) for shape in (kernel, image)), *SAME)
    target = replace(executor.target, hardware=replace(executor.target.hardware, fast_floats=True), tuning=LAVAPIPE)
    assert list(shaders_of(graph_of(result.work.pending()), target))[-2:] == [f"ops/{first}", f"ops/matmul/{second}"]


@each(
    [
        convolved("conv_2d_direct", "f32", (3, 13, 3, 3), (13, 6, 7), *SAME),
        convolved("conv_transpose_2d_p0", "f16", (45, 2, 3, 4), (2, 45, 4, 5), 2),
    ]
)
def test_another_order_of_sums_is_noticed(case, gpu, arithmetic, reordered_sums):
    assert differing(case, gpu, arithmetic)


def test_another_size_of_batch_is_noticed(gpu, arithmetic, monkeypatch):
    monkeypatch.setattr(convolution, "WORK_BUFFER", 15 << 20)
    assert 0 < differing(convolutions.single_last_patch("avx2"), gpu, arithmetic) <= 4


@each(
    [
        unet_block(200, 90),
        convolved("conv_2d_direct", "f16", (4, 1, 3, 3), (1, 2, 70000), *SAME, then="relu"),
        convolved("conv_2d_direct", "f16", (300, 9, 3, 3), (3, 9, 4, 5), *SAME, then="relu"),
        convolved("conv_2d", "f16", (8, 3, 3, 3), (3, 3, 190, 170), 2, 1, 9, 40, 1, 2, then="leaky_relu"),
        convolved("conv_3d_direct", "f16", (8, 2, 3, 2), (4, 30, 40, 40), *[1] * 9, 2, 2, 4),
        convolved("mul_mat", "f16", (300, 77), (15, 77), then="relu"),
        convolved("im2col", "f16", (1, 3, 3, 2), (2, 3, 90, 70), *SAME, True, "f16"),
        convolved("conv_2d_dw_direct", "f32", (5, 1, 3, 3), (2, 5, 140, 190), *SAME),
        convolved("conv_transpose_2d_p0", "f16", (9, 6, 2, 1), (2, 9, 20, 20), 6),
        pooled("avg", (3, 250, 370), 3, 2, 1, 1, 1.0, 1.0),
        *(resized(mode, (2, 9, 100, 120), (2, 2, 260, 280)) for mode in MODES),
        resized("nearest", (2, 9, 100, 120), (3, 4, 5, 6)),
    ]
)
def test_tensors_beyond_one_binding(case, small_executor, assert_exact):
    assert_exact(case, gpu=small_executor(1 << 18, 1 << 20).gpu)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda k, x: gg.conv_2d(k, gg.concat(x, x, 2), *SAME), ArgumentError, "differ in their channels"),
        (lambda k, x: gg.conv_2d_direct(k, x, 0, 1, 1, 1, 1, 1), ArgumentError, "must be positive"),
        (lambda k, x: gg.conv_2d_direct(k, x, 1, 1, 0, 0, 9, 1), ArgumentError, "is larger than"),
        (lambda k, x: gg.conv_2d_direct(k, x, 1.5, 1, 0, 0, 1, 1), ArgumentError, "32-bit number"),
        (lambda k, x: gg.conv_1d(np.ones(3), x, 1, 0, 1), ArgumentError, "takes tensors"),
        (lambda k, x: gg.conv_2d_direct(k, x, 1 << 30, 1, 0, 0, 1, 1), UnsupportedError, "coordinates"),
        (lambda k, x: gg.conv_2d_direct(gg.transpose(k), x, *SAME), UnsupportedError, "contiguous"),
        (lambda k, x: gg.conv_2d_direct(k, gg.cast(x, "f16"), *SAME), UnsupportedError, "takes f32"),
        (lambda k, x: gg.conv_2d(k, gg.permute(x, 0, 2, 1, 3), *SAME), UnsupportedError, "gapped rows"),
        (lambda k, x: gg.conv_2d_dw_direct(k, x, *SAME), ArgumentError, "one plane for each channel"),
        (lambda k, x: gg.conv_transpose_1d(k, x, 1, 1, 1), ArgumentError, "p0 must be 0"),
        (lambda k, x: gg.pool_2d(x, "min", 2, 2, 1, 1, 0, 0), ArgumentError, "'max' or 'avg'"),
        (lambda k, x: gg.pool_1d(x, "max", 20, 1, 0), ArgumentError, "window is larger"),
        (lambda k, x: gg.pool_1d(gg.permute(x, 0, 2, 1, 3), "max", 2, 1, 0), UnsupportedError, "misreads"),
        (lambda k, x: gg.upscale(x, 1, "nearest"), ArgumentError, "2 or more"),
        (lambda k, x: gg.upscale(x, 2, "lanczos"), ArgumentError, "is not one of"),
        (lambda k, x: gg.upscale(x, 2, "bicubic|antialias"), ArgumentError, "only bilinear"),
        (lambda k, x: gg.upscale(k, 2, "nearest"), UnsupportedError, "takes f32"),
    ],
)
def test_refusals(call, error, words, executor):
    inputs = Inputs("refusals")
    with pytest.raises(error, match=words):
        call(executor.tensor(inputs.matrix("f16", 4, 5, 3, 3)), executor.tensor(inputs.floats(5, 5, 8)))
