"""What a program may do with ggml's own API, beside what llama.cpp does."""

import numpy as np
import pytest

import ggml_gpu as gg
from ggml_gpu.backend.registration import Options
from ggml_gpu.backend.tensors import label_of, op_of, values_of
from ggml_gpu.bridge.ggml.abi import ffi
from ggml_gpu.bridge.ggml.callbacks import callback
from ggml_gpu.bridge.ggml.library import WEIGHTS
from ggml_gpu.cases.case import Case
from ggml_gpu.cases.cpus import on_cpu, oracle_for
from ggml_gpu.cases.families.convolutions import SAME
from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.core.compare import compare
from ggml_gpu.cpu.profile import AVX2
from ggml_gpu.hosts.llama import libllama
from ggml_gpu.hosts.llama.host import llama_backend
from ggml_gpu.hosts.llama.model import Context, Model, Settings
from ggml_gpu.validate.stock import stock_model
from tools.conformance.on_backend import OnBackend


@pytest.fixture
def backend(device):
    return llama_backend(Options("avx2"))


def product(weight):
    def build(g, inputs):
        return g.mul_mat(
            g.tensor(inputs.matrix("q4_0", 64, 256), "q4_0", weight=weight), g.tensor(inputs.floats(5, 256))
        )

    return Case("hosts", "product", build)


@pytest.mark.parametrize("asks", [False, True])
def test_weights_are_repacked_only_for_a_program_that_asked_the_cpu(backend, asks):
    with OnBackend(backend, 4, repack=asks) as engine:
        result = product(True).graph(engine)
        assert result.src[0].buffer.usage == WEIGHTS
        got = engine.read(result)
    assert [bool(compare(on_cpu(product(weight)), got).differing) for weight in (asks, not asks)] == [False, True]


def test_a_table_that_also_makes_the_logits_is_not_repacked(backend):
    """As whisper.cpp's token embedding, which it loads for get_rows."""

    def tied(is_held):
        def build(g, inputs):
            table = g.tensor(inputs.matrix("q4_0", 64, 256), "q4_0", weight=is_held)
            layer = g.tensor(inputs.matrix("q4_0", 256, 256), "q4_0", weight=True)
            return g.mul_mat(table, g.mul_mat(layer, g.get_rows(table, g.tensor(inputs.integers(64, 5)))))

        return Case("hosts", "tied", build)

    with OnBackend(backend, 4, repack=True) as engine:
        assert not compare(on_cpu(tied(False)), engine.read(tied(True).graph(engine))).differing


def test_every_result_with_memory_of_its_own_is_stored(backend):
    def chain(g, inputs):
        x = g.tensor(inputs.floats(1, 256))
        normed = g.mul(g.rms_norm(x, 1e-5), g.tensor(inputs.floats(256)))
        y = g.mul_mat(g.tensor(inputs.matrix("q8_0", 256, 256), "q8_0", weight=True), normed)
        return normed, y, g.sqr(g.sqr(g.add(y, x)))

    with OnBackend(backend, 4, True) as engine, oracle_for(product(True)) as cpu:
        got, expected = chain(engine, Inputs("chain")), chain(cpu, Inputs("chain"))
        engine.read(got[-1]), cpu.read(expected[-1])
        for ours, its in zip(got, expected, strict=True):
            assert not compare(np.frombuffer(ffi.buffer(its.data, 1024), "f4"), engine.values(ours)).differing


@pytest.mark.parametrize("tokens", [1, 9])
def test_an_eval_callback_reads_the_cpus_operands(backend, tiny_model, tokens):
    lib, path, settings = libllama.library(), tiny_model("q4_k_m"), Settings(threads=1)

    def operands(model):
        seen = {}

        def watch(tensor, ask, _):
            if ask:
                return op_of(tensor, lib) == "mul_mat"
            seen[label_of(tensor.src[0])] = values_of(lib, tensor.src[1], np.uint8)
            return True

        with model, Context(model, settings, callback("eval_callback", watch)) as context:
            context.decode(range(5, 5 + tokens))
        return {name: values.tobytes() for name, values in seen.items()}

    before, expected = backend.on_gpu["mul_mat"], operands(stock_model(path, AVX2, settings))
    assert operands(Model(path, backend)) == expected and len(expected) == backend.on_gpu["mul_mat"] - before == 15


def convolution_beside(rows, side=85):
    """With 85, the CPU's last batch has one patch. The other op needs 32 KiB of the work buffer for each row."""

    def build(g, inputs):
        kernel, image = inputs.floats(4, 64, 3, 3, dtype="float16"), inputs.floats(64, side, side)
        other = g.conv_transpose_1d(g.tensor(inputs.floats(1, 1, 1)), g.tensor(inputs.floats(1, rows << 13)), 1, 0, 1)
        convolved = g.conv_2d_direct(g.tensor(kernel), g.tensor(image), *SAME)
        return g.concat(g.reshape_1d(convolved, 4 * side * side), g.view_1d(other, 4, 0), 0)

    return Case("hosts", "work buffer", build, "heavy")


def test_a_pixel_that_another_op_could_change_is_refused(backend, executor):
    usual, enlarged = convolution_beside(1), convolution_beside(600)
    assert compare(on_cpu(usual)[:-4], on_cpu(enlarged)[:-4]).differing
    with pytest.raises(gg.UnsupportedError, match=r"conv_transpose_1d into .* may enlarge"):
        enlarged.on_gpu(executor)
    failures = []
    with (
        OnBackend(backend, 4, True, True) as engine,
        backend.client.reporting_to(failures.append),
        pytest.raises(gg.DeviceError),
    ):
        engine.read(enlarged.graph(engine))
    assert "may enlarge" in str(failures[0])
    for case in (usual, convolution_beside(600, 84)):
        with OnBackend(backend, 4, True, True) as engine:
            assert not compare(on_cpu(case), engine.read(case.graph(engine))).differing
