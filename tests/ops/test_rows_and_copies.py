"""What the cases cannot show about the copying, row and arranging ops: pieces, results in place, and bad arguments."""

import re
from dataclasses import replace

import numpy as np
import pytest

import ggml_gpu as gg
from ggml_gpu.api.executor import Executor
from ggml_gpu.cases.case import Case
from ggml_gpu.cases.catalog import all_cases
from ggml_gpu.cases.families.rows import cancelling
from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.cases.recorded import recorded_digest
from ggml_gpu.core.compare import digest
from ggml_gpu.core.graph import Graph, Node
from tests.graphs import program_of


def matching(pattern):
    cases = [case for case in all_cases() if re.match(f"avx2 {pattern}", case.name)]
    assert cases, pattern
    return cases


@pytest.fixture
def executor(gpu, arithmetic):
    return Executor(gpu, arithmetic, "avx2", 4, True)


# Each with the bytes that a binding holds.
@pytest.mark.parametrize(
    ("pattern", "limit"),
    [
        ("(cont|cpy|dup) ", 160),
        ("cast (f32 to q[48]_0, .* heavy|q._0 to)", 256),
        ("get_rows (f32|f16|q8_0), .* subnormal", 160),
        ("set_rows ", 128),
        (r"(rms_norm|norm|l2_norm) \[2, 6, 5, 40\].* heavy", 1024),
        ("group_norm .* random", 7600),
        (r"group_norm \[2, 7.* heavy", 800),
        ("soft_max 3 rows of 77, .* heavy", 700),
        ("rope (vision|mrope|normal f32 22 of 80)", 1100),
        (r"(sum_rows|cumsum) \[2, 3, 7, 33\].* heavy", 512),
        (r"argmax \[7, 33\].* heavy", 512),
        ("(argsort|top_k) tied rows of 257", 4200),
        (r"(concat|repeat\w*|fill|pad\w*|roll|tri|diag|set|acc|arange) ", 112),
        ("(add_id rows of 7 heavy|timestep_embedding)", 1300),
        ("add_id rows of 7 random", 256),
    ],
)
def test_tensors_beyond_one_binding(small_executor, assert_exact, pattern, limit):
    small = small_executor(binding_size=limit + 512, buffer_size=8192)
    assert small.target.hardware.binding_size == limit
    for case in matching(pattern):
        assert_exact(case, small.gpu)


@pytest.mark.parametrize(
    "pattern",
    [
        r"(rms_norm|norm|l2_norm) (\[2, 7, 1100\].* heavy|\[2, 7, 2100\].* heavy|rows of 1024)",
        r"group_norm (\[2, 7.* heavy|that)",
        "soft_max (1 rows|rows that)",
        "rope neox with",
        r"cumsum \[2, 70001",
        "(set|acc) f32",
    ],
)
def test_a_result_can_replace_its_operand(gpu, arithmetic, pattern):
    for case in matching(pattern):
        result = case.gpu_graph(Executor(gpu, arithmetic))
        result.view = result.work.node.source(0)
        result.work.node = replace(result.work.node, out=result.view)
        assert digest(result.numpy()) == recorded_digest(case), case.name


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_copy_into_a_view_leaves_the_gaps(executor, dtype):
    source = Inputs("gaps").floats(6, 5)
    target = executor.tensor(np.full((4, 13), 7, dtype))
    size = target.nb[0]
    window = gg.view_2d(target, 10, 3, 13 * size, 14 * size).view
    program_of(executor, Graph([Node("cpy", window, (gg.transpose(executor.tensor(source)).view, window))])).submit()
    expected = np.full((4, 13), 7, dtype)
    expected[1:, 1:11] = source.T.reshape(3, 10)
    assert target.tobytes() == expected.tobytes()


def test_set_rows_into_the_table_itself_is_one_dispatch(executor):
    table, rows = executor.tensor(np.zeros((4, 8), np.float16)), executor.tensor(np.ones((1, 8), np.float32))
    program = program_of(
        executor, Graph([Node("set_rows", table.view, (rows.view, executor.tensor([2]).view, table.view))])
    )
    program.submit()
    assert program.counts == {"ops/set_rows": 1}
    assert table.numpy().sum(axis=1).tolist() == [0, 0, 8, 0]


def test_row_numbers_out_of_range(executor):
    data = np.arange(12, dtype=np.float32).reshape(3, 4)
    table = executor.tensor(data)
    got = gg.get_rows(table, executor.tensor(np.array([3, 1, -1, 2**31 - 1], np.int32))).numpy()
    assert np.isnan(got[[0, 2, 3]]).all()
    assert got[1].tobytes() == data[1].tobytes()

    ones = executor.tensor(np.ones((4, 4), np.float32))
    got = gg.set_rows(table, ones, executor.tensor(np.array([3, 1, -1, 2**32], np.int64))).numpy()
    assert got.tolist() == [data[0].tolist(), [1] * 4, data[2].tolist()]
    assert table.tobytes() == data.tobytes()

    ids = executor.tensor(np.array([4, -2, 2**30], np.int32))
    assert gg.add_id(table, ones, ids).tobytes() == data.tobytes()


def _longest_norm(g, inputs):
    return g.norm(g.tensor(np.concatenate([cancelling(inputs, 1, 1 << 19) * 2.0**20, inputs.floats(1, 1 << 19)])), 0.0)


def _longest_soft_max(g, inputs):
    rows = np.full((2, 1 << 20), -44.0, np.float32)
    rows[:, 0], rows[:, 8] = 0, [-17.3286795, -17.3286815]
    return g.soft_max(g.tensor(rows))


def _longest_strided_norm(g, inputs):
    return g.norm(g.transpose(g.tensor(inputs.floats(20_000, 2))), 0.0)


@pytest.mark.parametrize("build", [_longest_norm, _longest_soft_max, _longest_strided_norm])
def test_the_longest_rows_outlast_the_loop_limit(assert_exact, build):
    assert_exact(Case("longest", build.__name__, build))


def test_longer_rows_are_refused_only_in_software(executor):
    long = executor.tensor(np.zeros(2049, np.float32))
    executor.target = replace(executor.target, hardware=replace(executor.target.hardware, limits_loops=True))
    with pytest.raises(gg.UnsupportedError, match="at most 2,048"):
        gg.top_k(long, 1)
    executor.target = replace(executor.target, hardware=replace(executor.target.hardware, limits_loops=False))
    assert gg.top_k(long, 1).numpy().tolist() == [0]


def test_empty_operands(executor):
    empty, row = executor.tensor(np.zeros((2, 0), np.float32)), executor.tensor(np.ones((2, 3), np.float32))
    assert gg.sum_rows(empty).tobytes() == gg.pad(empty, 1, 0, 0, 0).tobytes() == bytes(8)
    assert gg.concat(empty, row, 0).tobytes() == row.tobytes()
    assert gg.get_rows(row, executor.tensor(np.zeros(0, np.int32))).numpy().shape == (0, 3)
    assert gg.soft_max(empty).numpy().shape == gg.top_k(row, 0).numpy().shape == (2, 0)


def _rope_multi(x, positions, n_dims, sections, mode):
    return gg.rope_multi(x, positions, None, n_dims, sections, mode, 0, 1e4, 1.0, 0.0, 1.0, 0.0, 0.0)


# x is f32 of ne=[8, 3, 2], and ints(...) makes I32 zeros of a NumPy shape.
BAD_ARGUMENTS = {
    "does not have the elements": lambda x, ints: gg.cont_2d(x, -8, -6),
    "whole blocks of 32": lambda x, ints: gg.cast(x, "q8_0"),
    "unknown tensor type": lambda x, ints: gg.cast(x, "q9"),
    "must be i32": lambda x, ints: gg.get_rows(x, x),
    "a row for each matrix": lambda x, ints: gg.get_rows(x, ints(3)),
    "does not number the rows": lambda x, ints: gg.set_rows(x, x, ints(2)),
    "does not hold rows": lambda x, ints: gg.set_rows(x, gg.transpose(x), ints(8)),
    "eps cannot be nan": lambda x, ints: gg.rms_norm(x, float("nan")),
    "not a 32-bit number": lambda x, ints: gg.norm(x, "small"),
    "must be a group": lambda x, ints: gg.group_norm(x, 0, 0.0),
    "does not cover": lambda x, ints: gg.soft_max_ext(x, gg.view_2d(x, 8, 2, 32, 0), 1.0, 0.0),
    "needs a mask": lambda x, ints: gg.soft_max_ext(x, None, 1.0, 8.0),
    "must be 2 sinks": lambda x, ints: gg.soft_max_ext(x, None, 1.0, 0.0, sinks=x),
    "needs 2 i32 positions": lambda x, ints: gg.rope(x, ints(3), 8, "neox"),
    "not whole pairs": lambda x, ints: gg.rope(x, ints(2), 10, "normal"),
    "see rope_multi": lambda x, ints: gg.rope(x, ints(2), 8, "mrope"),
    "do not divide": lambda x, ints: _rope_multi(x, ints(8), 8, (0, 0, 0, 4), "mrope"),
    "half a row": lambda x, ints: _rope_multi(x, ints(8), 8, (2, 2, 0, 0), "vision"),
    "takes a matrix": lambda x, ints: gg.argmax(x),
    "'asc' or 'desc'": lambda x, ints: gg.argsort(x, "up"),
    "no 9 largest": lambda x, ints: gg.top_k(x, 9),
    "does not tile": lambda x, ints: gg.repeat_4d(x, 12, 3, 2, 1),
    "differ in more": lambda x, ints: gg.concat(x, gg.transpose(x), 0),
    "takes more": lambda x, ints: gg.pad(x, -9, 0, 0, 0),
    "cannot give": lambda x, ints: gg.pad_reflect_1d(x, 8, 0),
    "are not within": lambda x, ints: gg.roll(x, 0, 3, 0, 0),
    "does not lie inside": lambda x, ints: gg.set_1d(x, x, 4),
    "square matrices": lambda x, ints: gg.tri(x, "lower"),
    "needs i32 ids": lambda x, ints: gg.add_id(x, x, ints(3, 2)),
    "do not lead up": lambda x, ints: gg.arange(x.device, 0.0, 1.0, 0.0),
    "takes tensors": lambda x, ints: gg.cumsum([1.0]),
}

REFUSED = {
    "no conversion to f16": lambda x, ints: gg.cast(ints(3), "f16"),
    "takes f32 here": lambda x, ints: gg.norm(gg.cast(x, "f16"), 0.0),
    "side by side": lambda x, ints: gg.rms_norm(gg.transpose(x), 0.0),
    "evenly spaced": lambda x, ints: gg.argsort(gg.permute(x, 0, 2, 1, 3), "asc"),
    "reads outside": lambda x, ints: gg.pad_ext_circular(x, 9, 0, 0, 0, 0, 0, 0, 0),
    "rows overlap": lambda x, ints: gg.acc(x, x, 16, 96, 0, 0),
    "only dense rows": lambda x, ints: gg.cast(gg.transpose(gg.repeat_4d(x, 32, 96, 2, 1)), "q8_0"),
}


@pytest.mark.parametrize("message", [*BAD_ARGUMENTS, *REFUSED])
def test_bad_arguments_and_refusals(executor, message):
    x = executor.tensor(np.zeros((2, 3, 8), np.float32))
    with pytest.raises(gg.UnsupportedError if message in REFUSED else gg.ArgumentError, match=message):
        (BAD_ARGUMENTS | REFUSED)[message](x, lambda *shape: executor.tensor(np.zeros(shape, np.int32)))


def test_profile_2023_has_none_of_these(gpu, arithmetic):
    with pytest.raises(gg.UnsupportedError, match="profile 2023 has no soft_max"):
        gg.soft_max(Executor(gpu, arithmetic, "2023", 4, True).tensor(np.zeros(3, np.float32)))
