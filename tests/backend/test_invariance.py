"""Under `invariant`, a request gets the bits that a stock CPU gives it alone, wherever llama.cpp puts its tokens."""

from dataclasses import replace

import numpy as np
import pytest

from ggml_gpu.backend.registration import Options
from ggml_gpu.bridge.ggml.abi import ffi
from ggml_gpu.cases.cpus import stock_cpu
from ggml_gpu.core.compare import compare
from ggml_gpu.core.errors import UnsupportedError
from ggml_gpu.hosts.llama import cells
from ggml_gpu.hosts.llama.host import llama_backend
from ggml_gpu.hosts.llama.model import Context, Model, Settings
from ggml_gpu.validate.logits import sample_tokens
from ggml_gpu.validate.stock import stock_model
from tools.conformance import architectures, crowd
from tools.conformance.crowd import CROWDED
from tools.fetch_model import model_path

APART = replace(CROWDED, unified=False)
ALONE = Settings(threads=1, context=1024, ubatch=1)


@pytest.fixture
def path_of(tiny_model, tmp_path):
    return lambda name: tiny_model("f16") if name == "llama" else architectures.write_models(tmp_path, name)[0]


def invariant():
    """With this machine's compiler and libm, which Gemma 4 and Qwen3.5 reach."""
    return stock_cpu("avx2").profile.on_reference_paths()


def on_stock(path, script, settings=ALONE):
    with stock_model(path, invariant(), settings) as model, Context(model, settings) as context:
        return np.stack(list(script(context)))


def on_gpu(path, script, settings, layers=-1):
    backend = llama_backend(Options(invariant().name))
    before = backend.tally.copy()
    with Model(path, backend, gpu_layers=layers) as model, Context(model, settings) as context:
        got = np.stack(list(script(context)))
    assert layers == 0 or backend.tally.since(before).on_gpu["mul_mat"]
    return got


def differing(path, settings=CROWDED, prompt=24, layers=-1):
    expected = on_stock(path, lambda context: crowd.alone(context, prompt), replace(ALONE, flash=settings.flash))
    return compare(expected, on_gpu(path, lambda c: crowd.among_others(c, prompt), settings, layers)).differing


@pytest.mark.parametrize("settings", [CROWDED, APART], ids=["unified", "apart"])
@pytest.mark.parametrize("name", ["llama", "gemma3", "gemma4", "qwen35"])
def test_among_others_that_come_and_go(path_of, name, settings):
    assert not differing(path_of(name), settings)


@pytest.mark.parametrize("settings", [CROWDED, APART], ids=["unified", "apart"])
@pytest.mark.parametrize("layers", [-1, 2, 0])
def test_a_sliding_window_whose_ring_has_wrapped(path_of, settings, layers):
    assert not differing(path_of("gemma3"), replace(settings, context=1024), 540, layers)


@pytest.mark.parametrize(("name", "settings", "prompt"), [("llama", CROWDED, 24), ("gemma3", APART, 540)])
def test_the_order_of_the_cells_would_have_shown(path_of, monkeypatch, name, settings, prompt):
    monkeypatch.setattr(cells._Listener, "_reordering", lambda *arguments: None)
    assert differing(path_of(name), replace(settings, context=1024), prompt)


@pytest.mark.parametrize("flash", ["on", "off"])
def test_a_context_of_the_plain_cpu_leaves_nothing_behind(path_of, flash):
    """Its cells are heard of too, though its graphs never reach the backend."""
    path, settings = path_of("llama"), replace(CROWDED, flash=flash)

    def script(context):
        with Model(path) as model, Context(model, settings) as other:
            list(crowd.among_others(other, 24))
            return crowd.alone(context, 24)

    assert not compare(
        on_gpu(path, lambda context: crowd.alone(context, 24), settings), on_gpu(path, script, settings)
    ).differing


def test_a_unified_cache_without_lists_of_rows(path_of, monkeypatch):
    monkeypatch.setenv("LLAMA_KV_ROWS_DISABLE", "1")
    assert not differing(path_of("llama"))


@pytest.mark.parametrize("settings", [CROWDED, APART], ids=["unified", "apart"])
def test_a_quantized_cache(path_of, settings):
    """A stock CPU cannot confirm this one, as it would take the fast Hadamard transform."""
    path, settings = path_of("gemma3"), replace(settings, context=1024, cache_type="q8_0", flash="on")
    alone = on_gpu(path, lambda context: crowd.alone(context, 300), replace(settings, ring=False))
    assert not compare(alone, on_gpu(path, lambda context: crowd.among_others(context, 300), settings)).differing


def test_a_shifted_context_is_the_same_when_it_is_restored(path_of):
    def script(restored):
        def steps(context):
            context.decode(sample_tokens(context.model, 20))
            context.lib.llama_memory_seq_rm(context.memory, 0, 2, 9)
            context.lib.llama_memory_seq_add(context.memory, 0, 9, -1, -7)
            yield context.decode([5])  # into the gap
            if restored:
                context.restore(context.state())
            yield context.decode([6, 7])

        return steps

    path = path_of("llama")
    assert not compare(*(on_gpu(path, script(restored), Settings()) for restored in (False, True))).differing


@pytest.mark.parametrize("cache_type", ["f16", "q8_0"])
def test_shifting_one_request_leaves_the_others_as_they_are(path_of, cache_type):
    def script(shifts):
        def steps(context):
            context.decode(sample_tokens(context.model, 24), sequences=[0] * 12 + [1] * 12)
            if shifts:
                context.lib.llama_memory_seq_rm(context.memory, 1, 2, 6)
                context.lib.llama_memory_seq_add(context.memory, 1, 6, -1, -4)
            yield context.decode([5])

        return on_gpu(path_of("llama"), steps, replace(CROWDED, cache_type=cache_type, flash="on"))

    if cache_type == "f16":
        assert not compare(script(False), script(True)).differing
    else:
        with pytest.raises(UnsupportedError, match="would round the keys of all the others"):
            script(True)


def test_without_flash_attention_requests_need_caches_of_their_own(path_of):
    assert not differing(path_of("llama"), replace(APART, flash="off"))
    with pytest.raises(UnsupportedError, match=r"other bits than it gets alone.*-fa on"):
        differing(path_of("llama"), replace(CROWDED, flash="off"))


@pytest.mark.parametrize("name", ["deepseek32", "qwen4exp"])
def test_sparse_attention_in_a_shared_cache_is_refused(path_of, name):
    with Model(path_of(name), llama_backend(Options("invariant")), gpu_layers=0) as model:
        assert crowd.outcome(model, CROWDED) == "refused"


def test_a_llama_cpp_that_cannot_be_listened_to_is_held_to_its_positions(path_of, monkeypatch):
    monkeypatch.setattr(cells, "layouts", lambda invariant: ())
    assert not differing(path_of("llama"), APART)
    with pytest.raises(UnsupportedError, match="cannot be seen over RPC or in this build"):
        differing(path_of("llama"))


@pytest.mark.parametrize("flash", ["on", "off"])
def test_an_embedding_is_the_same_among_others(flash):
    path, lengths = model_path("minilm-f16"), (5, 11, 3)

    def embedded(chosen):
        def script(context):
            tokens = sample_tokens(context.model, 20)
            batch = [(token, at) for at, one in enumerate(chosen) for token in tokens[one : one + lengths[one]]]
            context._compute(context.lib.llama_encode, [t for t, _ in batch], True, sequences=[at for _, at in batch])
            for at in range(len(chosen)):
                yield np.frombuffer(
                    ffi.buffer(context.lib.llama_get_embeddings_seq(context.handle, at), 1536), "f4"
                ).copy()

        return on_gpu(path, script, Settings(flash=flash, sequences=4, unified=True, context=256))

    alone = np.concatenate([embedded([one]) for one in range(3)])
    if flash == "on":
        assert not compare(alone, embedded([0, 1, 2])).differing
    else:
        with pytest.raises(UnsupportedError, match="flash_attn=True"):
            embedded([0, 1, 2])
