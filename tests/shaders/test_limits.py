"""The same bits where a tensor or a dispatch is past what one binding, buffer or grid holds."""

from dataclasses import replace

import numpy as np
import pytest

import ggml_gpu as gg
from ggml_gpu.api.executor import Executor
from ggml_gpu.cases.cpus import on_cpu
from ggml_gpu.cases.families.products import product, transposed
from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.core.compare import compare
from ggml_gpu.core.graph import Graph
from ggml_gpu.ops import base
from ggml_gpu.runtime.program import Program
from tests.graphs import program_of

SENTINEL, MARGIN = 0x5EA5EA5, 1024


def each(*cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


class Guarded:
    """A place for a result, between sentinels."""

    def __init__(self, executor, like):
        self._whole = executor.tensor(np.full(like.packed_size // 4 + 2 * MARGIN, SENTINEL, "i4"))
        self.view = replace(like, memory=self._whole.view.memory, offset=4 * MARGIN)

    def result(self):
        words = self._whole.numpy()
        assert (words[:MARGIN] == SENTINEL).all() and (words[-MARGIN:] == SENTINEL).all()
        return words[MARGIN:-MARGIN].view(self.view.type.dtype)


@each(
    product("f32", 300, 77, 9, kind="heavy"),
    product("f16", 40, 189, 70, kind="heavy"),
    product("f16", 24, 100, 5, a_batches=(2, 3), b_batches=(2, 6)),
    product("q8_0", 300, 512, 1),
    product("q4_0", 200, 256, 7, weight=True),
    product("q4_k", 200, 512, 23, weight=True),
    product("q6_k", 100, 512, 9),
    transposed("f32", 301, 100, 3, kind="heavy"),
    transposed("f16", 320, 150, 40),
)
def test_product_larger_than_a_binding_and_a_buffer(case, small_executor, assert_exact):
    assert_exact(case, gpu=small_executor(binding_size=8192, buffer_size=16384).gpu)


def test_copy_larger_than_a_binding_and_a_buffer(small_executor):
    array = Inputs("copy").floats(3, 70, 111, dtype="float16")
    got = gg.cont(gg.permute(small_executor().tensor(array), 2, 0, 1, 3)).numpy()
    assert compare(array.transpose(2, 0, 1), got).differing == 0


def test_row_longer_than_a_binding_is_refused(small_executor):
    row = small_executor().tensor(np.ones(5000, "f4"))
    with pytest.raises(gg.UnsupportedError, match="on this adapter"):
        gg.mul_mat(row, row)


def test_more_workgroups_than_one_dimension_holds(executor):
    array = np.arange(600_004, dtype="i4")
    copy = gg.cont(executor.tensor(array))
    out = Guarded(executor, copy.view)
    (dispatch,) = base.plan(replace(copy.work.node, out=out.view), executor.target)
    one_thread_each = replace(dispatch, groups=dispatch.groups * dispatch.threads, threads=1)
    assert one_thread_each.groups > 2 * 65_535
    Program.of(executor.gpu, executor.arithmetic, [one_thread_each]).submit()
    assert np.array_equal(out.result(), array)


@each(
    product("f32", 1, 3, 1, a_batches=(70_001,)),
    product("f32", 70_001, 5, 1),
    product("q8_0", 1, 32, 1, b_batches=(70_001,)),
    product("q4_k", 8, 256, 7, weight=True),
    product("q5_0", 13, 96, 67),
    transposed("f32", 45, 33, 7),
)
def test_product_writes_all_of_its_result_and_nothing_else(case, gpu, arithmetic):
    tensor = case.gpu_graph(Executor(gpu, arithmetic))
    out = Guarded(tensor.device, tensor.view)
    program_of(tensor.device, Graph([replace(tensor.work.node, out=out.view)])).submit()
    assert compare(on_cpu(case), out.result()).first is None
