"""flash_attn_ext: the choice of path, views past one binding, and what is refused. Its cases show the rest."""

import struct
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import ggml_gpu as gg
from ggml_gpu.api.executor import Executor
from ggml_gpu.cases.cpus import on_cpu
from ggml_gpu.cases.families.attention import Attention
from ggml_gpu.core.compare import compare
from ggml_gpu.core.errors import ArgumentError, UnsupportedError
from ggml_gpu.cpu.attention import cpu_path
from ggml_gpu.ops import api, base
from ggml_gpu.runtime.shaders import source_key


def graph(case, executor):
    return case.graph(SimpleNamespace(**vars(api), tensor=executor.tensor))


@pytest.fixture
def executor(gpu, arithmetic):
    return Executor(gpu, arithmetic, "avx2", 4, True)


@pytest.fixture
def operands(executor):
    shapes = {"q": (4, 3, 8), "k": (2, 5, 8), "v": (2, 5, 8), "mask": (3, 5)}

    def make(**changes):
        arrays = {name: np.ones(shape, "float32" if name == "q" else "float16") for name, shape in shapes.items()}
        return [None if array is None else executor.tensor(array) for array in (arrays | changes).values()]

    return make


@pytest.mark.parametrize(
    ("shape", "profile", "name", "why"),
    [
        (Attention(keys=511), "avx2", "row by row", "fewer than 512 keys"),
        (Attention(keys=512), "avx2", "split KV", "4 threads"),
        (Attention(keys=512, listed=True), "avx2", "row by row", "kv_rows"),
        (Attention(keys=512, streams=2), "avx2", "row by row", "streams"),
        (Attention(keys=512, v="f32"), "avx2", "row by row", "not both"),
        (Attention(queries=63), "avx2", "row by row", "fewer than 64"),
        (Attention(queries=64), "avx2", "tiled", "64 queries"),
        (Attention(queries=64), "invariant", "row by row", "invariant"),
    ],
)
def test_the_path_is_named_with_its_reason(shape, profile, name, why, gpu, arithmetic):
    executor = Executor(gpu, arithmetic, profile, 4, True)
    path = cpu_path(graph(shape.case(), executor).work.node, executor.target)
    assert path.name == name
    assert why in path.why


@pytest.mark.parametrize(
    ("shape", "kind", "binding_size"),
    [
        (Attention(queries=5, keys=300, streams=4, mask_streams=2), "random", 40_000),
        (Attention(queries=40, heads=6, mask_heads=2, sinks=True, max_bias=8.0, softcap=10.0), "random", 20_000),
        (Attention(keys=600, heads=6, mask_heads=2, sinks=True, max_bias=8.0, softcap=10.0), "random", 30_000),
        (Attention(keys=600, size=45, value_size=67, mask=False, sinks=True), "random", 20_000),
        (Attention(queries=140, keys=350, heads=3, cache_heads=1, only="v"), "special", 70_000),
        (Attention(queries=5, keys=300, streams=2, mask_streams=2, listed=True), "random", 40_000),
        (Attention(queries=75, keys=600, heads=2, listed=True), "random", 80_000),
        (Attention(queries=5, keys=600, listed=True, k="q8_0", v="q8_0", scale=0.01), "random", 40_000),
    ],
)
def test_views_past_one_binding_give_the_same_bits(shape, kind, binding_size, small_executor, built_profile):
    case = shape.case(kind, built_profile(), threads=1 if shape.queries > 1 else 4)
    got = graph(case, small_executor(binding_size, 1 << 17, case.profile, case.threads)).numpy()
    assert not compare(on_cpu(case), got).differing


def test_a_tile_past_one_binding_is_refused(small_executor):
    with pytest.raises(UnsupportedError, match="one tile"):
        graph(Attention(queries=64).case(), small_executor(4096))


@pytest.mark.parametrize("queries", [1, 64])
def test_keys_and_threads_change_without_compiling(queries, gpu, arithmetic):
    def variants(keys, threads):
        executor = Executor(gpu, arithmetic, "avx2", threads, True)
        node = graph(Attention(queries=queries, keys=keys).case(), executor).work.node
        return [source_key(dispatch) for dispatch in base.plan(node, executor.target)]

    assert variants(512, 3) == variants(1280, 16)


def test_a_listed_row_past_the_cache_reads_the_last(executor, operands):
    values = np.arange(80, dtype="float16").reshape(2, 5, 8)
    q, k, v, mask = operands(v=values, mask=np.zeros((3, 1), "float16"))
    got = gg.flash_attn_ext_rows(q, k, v, mask, executor.tensor(np.int32([2**31 - 1])), 1, 0, 0).numpy()
    assert got.tolist() == [values[[0, 0, 1, 1], 4].tolist()] * 3


def test_adding_sinks_leaves_the_attention_as_it_was(executor, operands):
    plain = gg.flash_attn_ext(*operands(mask=None), 0, 0, 0)
    sunk = gg.flash_attn_ext_add_sinks(plain, executor.tensor(np.zeros(4, "float32")))
    assert set(sunk.numpy().flat) == {np.float32(5) * (np.float32(1) / np.float32(6))}
    assert set(plain.numpy().flat) == {1}


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"k": np.ones((2, 5, 16), "float16")}, ArgumentError, "8 and 16 elements"),
        ({"v": np.ones((2, 4, 8), "float16")}, ArgumentError, "5 keys and 4 values"),
        ({"v": np.ones((3, 5, 8), "float16")}, ArgumentError, "heads must be a multiple"),
        ({"q": np.ones((2, 4, 3, 8), "float32")}, ArgumentError, "last axis"),
        ({"mask": np.ones((2, 5), "float16")}, ArgumentError, "does not cover"),
        ({"mask": np.ones((3, 3, 5), "float16")}, ArgumentError, "does not cover"),
        ({"mask": None}, ArgumentError, "need a mask"),
        ({"mask": np.ones((3, 5), "float32")}, UnsupportedError, "mask must be f16"),
        ({"q": np.ones((4, 3, 8), "float16")}, UnsupportedError, "q must be f32"),
        ({"k": np.ones((2, 5, 8), "int8")}, UnsupportedError, "no product for i8"),
        ({"v": np.ones((2, 5, 8), "int32")}, UnsupportedError, "integers"),
        ({"k": np.ones((2, 0, 8), "float16"), "v": np.ones((2, 0, 8), "float16")}, UnsupportedError, "no keys"),
    ],
)
def test_bad_operands_are_refused(changes, error, message, operands):
    with pytest.raises(error, match=message):
        gg.flash_attn_ext(*operands(**changes), 1.0, 8.0, 0.0)


def test_bad_sinks_are_refused(executor, operands):
    attention, sinks = gg.flash_attn_ext(*operands(), 1, 0, 0), executor.tensor(np.zeros(4, "float32"))
    with pytest.raises(ArgumentError, match="as many sinks"):
        gg.flash_attn_ext_add_sinks(attention, executor.tensor(np.zeros(3, "float32")))
    with pytest.raises(ArgumentError, match="sinks already"):
        gg.flash_attn_ext_add_sinks(gg.flash_attn_ext_add_sinks(attention, sinks), sinks)
    attention.numpy()
    with pytest.raises(ArgumentError, match="has not been read"):
        gg.flash_attn_ext_add_sinks(attention, sinks)


def test_a_precision_that_the_cpu_lacks_is_refused(executor, operands):
    node = gg.flash_attn_ext(*operands(), 1, 0, 0).work.node
    with pytest.raises(UnsupportedError, match="precision"):
        base.check(replace(node, params=struct.pack("<3fi", 1, 0, 0, 20)), executor.target)
