"""Whole models through libllama, against a stock CPU run."""

import gguf
import numpy as np
import pytest

from ggml_gpu.backend.registration import Options
from ggml_gpu.bench.synthetic import MIXES
from ggml_gpu.bridge.ggml import builds
from ggml_gpu.bridge.ggml.abi import ffi
from ggml_gpu.core.compare import compare
from ggml_gpu.core.errors import OracleError, UnsupportedError
from ggml_gpu.cpu.profile import profile_named
from ggml_gpu.cpu.traits import NEW_LIBM, OLD_LIBM
from ggml_gpu.hosts.llama.host import llama_backend
from ggml_gpu.hosts.llama.model import Context, Model, Settings
from ggml_gpu.runtime import native
from ggml_gpu.validate.logits import compare_model, prompt_and_steps, sample_tokens
from ggml_gpu.validate.stock import stock_model
from tools.conformance import architectures
from tools.fetch_model import model_path, quantize

ARCHITECTURES = (
    "llama",
    "qwen2",
    "qwen3",
    "gemma2",
    "gemma3",
    "gemma4",
    "phi3",
    "gpt2",
    "qwen35",
    "qwen35moe",
    "mamba2",
)
SHORT = prompt_and_steps(13, 3)
PAST_256 = prompt_and_steps(255, 4, every=False)


def assert_equal(path, script=SHORT, options=None, gpu_layers=-1, **settings):
    result = compare_model(path, options or Options("avx2"), script, Settings(**settings), gpu_layers)
    assert result.steps and not result.differing, result.steps
    assert result.on_gpu["mul_mat"]
    if gpu_layers == -1:
        assert result.off_gpu.keys() == {"get_rows"}
    return result


@pytest.mark.shaders
@pytest.mark.parametrize("flash", ["on", "off"])
@pytest.mark.parametrize("mix", MIXES)
def test_each_mix(tiny_model, mix, flash):
    result = assert_equal(tiny_model(mix), flash=flash)
    assert bool(result.on_gpu["flash_attn_ext"]) == (flash == "on")


@pytest.mark.parametrize("mix", ["f16", "q4_k_m"])
@pytest.mark.parametrize("variant", builds.VARIANTS)
def test_each_build_through_tiled_attention(tiny_model, built_profile, variant, mix):
    if not builds.runs_here(variant):
        pytest.skip(f"this CPU cannot run the build for {variant}, whose ops only recorded digests confirm here")
    options = Options(built_profile(variant))
    assert assert_equal(tiny_model(mix), prompt_and_steps(70, 2), options, threads=2).on_gpu["flash_attn_ext"]


@pytest.mark.shaders
@pytest.mark.parametrize("mix", ["q8_0", "q4_k_m"])
def test_fusion_saves_dispatches_and_changes_no_bit(tiny_model, gpu, mix):
    counts = {}
    for fuse in (True, False):
        llama_backend(Options("avx2", fuse=fuse))  # which may check the adapter first
        before = gpu.dispatched.copy()
        assert_equal(tiny_model(mix), prompt_and_steps(4, 3), Options("avx2", fuse=fuse))
        counts[fuse] = gpu.dispatched - before
    assert counts[True]["ops/rope/into_cache"] and not counts[False]["ops/rope/into_cache"]
    assert counts[True].total() < 0.6 * counts[False].total()


@pytest.mark.parametrize("layers", [1, 2])
def test_some_layers_on_the_cpu_keep_their_repacking(tiny_model, layers):
    assert assert_equal(tiny_model("q4_k_m"), gpu_layers=layers).off_gpu["mul_mat"]


@pytest.mark.parametrize("layers", [-1, 1])
def test_without_repacking(tiny_model, layers):
    assert_equal(tiny_model("q4_0"), options=Options("avx2", repack=False), gpu_layers=layers)


@pytest.mark.parametrize("layers", [0, 2])
@pytest.mark.parametrize("mix", ["f16", "q4_k_m"])
@pytest.mark.parametrize("profile", ["avx2", "avx2+no-tinyblas+no-repack", "invariant"])
def test_a_pinned_profile_holds_for_the_layers_on_the_cpu(tiny_model, profile, mix, layers):
    result = compare_model(tiny_model(mix), Options(profile), SHORT, Settings(), layers)
    assert result.steps and not result.differing and result.off_gpu["rms_norm"]


@pytest.mark.parametrize("profile", ["avx2+no-tiled", "avx512", "avx512+amx"])
def test_the_gpu_computes_what_the_cpu_would_get_wrong(tiny_model, profile):
    """No build here need have the profile. The CPU's layers must still equal the GPU's."""
    backend, logits = llama_backend(Options(profile)), []
    for layers in (-1, 0):
        before = backend.tally.copy()
        with Model(tiny_model("q4_k_m"), backend, gpu_layers=layers) as model, Context(model, Settings()) as context:
            logits.append(np.concatenate(list(SHORT(context))))
    tally, unlike = backend.tally.since(before), profile_named(profile).unlike(backend.cpu.profile)
    assert not compare(*logits).differing and tally.on_host["rms_norm"]
    assert tally.on_gpu or not {"isa", "tiled"} & set(unlike)


def test_pinned_threads_hold_for_the_layers_on_the_cpu(tiny_model):
    path, settings = tiny_model("f16"), Settings(threads=3)
    with stock_model(path, profile_named("avx2"), settings) as model, Context(model, settings) as context:
        expected = np.concatenate(list(PAST_256(context)))
    with Model(path, llama_backend(Options("avx2", 3)), gpu_layers=2) as model, Context(model, Settings(2)) as context:
        assert not compare(expected, np.concatenate(list(PAST_256(context)))).differing


@pytest.mark.parametrize("threads", [1, 3, 4, 8])
def test_threads_past_token_257(tiny_model, threads):
    assert_equal(tiny_model("f16"), PAST_256, threads=threads)


def test_playing_other_threads_is_seen(tiny_model):
    result = compare_model(tiny_model("f16"), Options("avx2", threads=2), PAST_256, Settings(threads=3))
    assert [bool(step.differing) for step in result.steps] == [False, False, True, True, True]


@pytest.mark.parametrize("ubatch", [1, 5, 32])
def test_ubatch_sizes(tiny_model, ubatch):
    assert_equal(tiny_model("q4_k_m"), prompt_and_steps(37, 1), ubatch=ubatch)


@pytest.mark.parametrize("cache_type", ["q8_0", "q4_0"])
def test_quantized_caches(tiny_model, cache_type):
    assert_equal(tiny_model("q8_0"), cache_type=cache_type, flash="on")


@pytest.mark.parametrize("unified", [False, True])
def test_two_sequences_at_once(tiny_model, unified):
    def script(context):
        tokens = sample_tokens(context.model, 20)
        yield context.decode(tokens[:12], True, [0] * 7 + [1] * 5)
        for at in (12, 14, 16):
            yield context.decode(tokens[at : at + 2], True, [0, 1])

    assert_equal(tiny_model("q8_0"), script, sequences=2, unified=unified)


@pytest.mark.parametrize("cache_type", ["f16", "q8_0"])
def test_a_context_shift(tiny_model, cache_type):
    def script(context):
        yield from SHORT(context)
        assert context.lib.llama_memory_seq_rm(context.memory, 0, 2, 6)
        context.lib.llama_memory_seq_add(context.memory, 0, 6, -1, -4)
        yield from (context.decode([token]) for token in (9, 10))

    result = assert_equal(tiny_model("q8_0"), script, cache_type=cache_type, context=256)
    assert result.on_gpu["rope"] > 6 * 4  # two for each layer of each step, and the shift's


def test_a_shift_that_fails_fails_the_batch_after_it(tiny_model, monkeypatch):
    backend = llama_backend(Options("avx2"))
    with Model(tiny_model("f16"), backend) as model, Context(model, Settings(context=256)) as context:
        context.decode([5, 6, 7])
        context.lib.llama_memory_seq_add(context.memory, 0, 0, -1, 4)
        monkeypatch.setattr(backend.queue, "compute", lambda *arguments: monkeypatch.undo() or 1 / 0)
        with pytest.raises(ZeroDivisionError):
            context.decode([8])
        assert np.isfinite(context.decode([8])).all()


@pytest.mark.parametrize("flash", ["on", "off"])
def test_state_is_saved_and_restored(tiny_model, flash):
    states = []

    def script(context):
        yield from SHORT(context)
        state = ffi.new("char[]", context.lib.llama_state_get_size(context.handle))
        size = context.lib.llama_state_get_data(context.handle, state, len(state))
        states.append(ffi.buffer(state)[:size])
        yield context.decode([9])
        context.lib.llama_memory_clear(context.memory, True)
        assert context.lib.llama_state_set_data(context.handle, states[0], size) == size  # the CPU's, on both sides
        yield context.decode([10])

    assert_equal(tiny_model("q8_0"), script, flash=flash)
    assert states[0] == states[1]


def test_invariant_ignores_threads_and_batches(tiny_model):
    script = prompt_and_steps(258, 1, every=False)
    for threads, ubatch in ((3, 512), (8, 100)):
        assert_equal(tiny_model("q4_k_m"), script, Options("invariant"), threads=threads, ubatch=ubatch)


@pytest.mark.shaders
@pytest.mark.parametrize("mix", ["q8_0", "q4_k_m"])
def test_a_token_with_its_shapes_compiled_in(tiny_model, discrete_backend, monkeypatch, mix):
    gpu, known = discrete_backend.executor.gpu, set()
    pipeline = gpu.pipelines.get

    def noting(dispatch, arithmetic):
        known.add(dispatch.shader if dispatch.varying is not None else None)
        return pipeline(dispatch, arithmetic)

    monkeypatch.setattr(gpu.pipelines, "get", noting)
    assert_equal(tiny_model(mix), PAST_256)
    assert known > {"ops/rope/into_cache", "ops/attention/rows_fast", "ops/attention/merge", None}


@pytest.mark.parametrize("discrete", [False, True])
def test_a_growing_cache_compiles_nothing(tiny_model, gpu, request, discrete):
    backend = request.getfixturevalue("discrete_backend") if discrete else llama_backend(Options("avx2"))
    with Model(tiny_model("q8_0"), backend) as model, Context(model, Settings()) as context:
        compiled = []
        for _ in range(3):
            context.decode([7] * 260)
            context.decode([7])
            compiled.append(len(gpu.pipelines))
    assert len(set(compiled)) == 1


def test_only_the_last_ubatch_of_a_prompt_is_waited_for(tiny_model, monkeypatch):
    backend = llama_backend(Options("avx2"))
    with Model(tiny_model("q8_0"), backend) as model, Context(model, Settings(ubatch=4)) as context:
        waits, wait = [], native.wait
        monkeypatch.setattr(native, "wait", lambda *arguments: waits.append(backend.on_gpu.total()) or wait(*arguments))
        before = backend.on_gpu["flash_attn_ext"]
        context.decode([7] * 20)
        assert backend.on_gpu["flash_attn_ext"] - before == 5 * 2
    assert len(set(waits)) <= 2  # both within the last graph


def test_a_model_goes_on_after_another_is_loaded_wholly_on_the_cpu(tiny_model):
    def script(context):
        with Model(tiny_model("q4_0"), context.model.backend, gpu_layers=0):
            yield from SHORT(context)

    assert_equal(tiny_model("q4_k_m"), script)


def test_a_freed_model_gives_its_memory_back(tiny_model, gpu):
    backend = llama_backend(Options("avx2"))
    before = gpu.memory_in_use
    with Model(tiny_model("q8_0"), backend) as model, Context(model, Settings()) as context:
        first = context.decode([5])
        for _ in range(3):  # the later ones run from commands that were recorded ahead
            context.lib.llama_memory_clear(context.memory, False)
            assert not compare(first, context.decode([5])).differing
        assert gpu.memory_in_use > before
    assert gpu.memory_in_use <= before


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_architectures(tmp_path, name, built_profile):
    models = architectures.write_models(tmp_path, name)
    assert models
    for model in models:
        result = architectures.compare(built_profile(), model, prompt=9)
        assert result.values and not result.differing and result.on_gpu, (model.name, result)


def test_a_model_is_refused_a_cpu_only_for_the_traits_that_it_reaches(tmp_path, tiny_model, built_profile):
    own = profile_named(built_profile())
    other = own.having(libm=OLD_LIBM if own.libm == NEW_LIBM else NEW_LIBM, rope=4, chains=1 - own.chains).name
    assert_equal(tiny_model("f16"), options=Options(other))
    (capped,) = architectures.write_models(tmp_path, "gemma2")
    with pytest.raises(OracleError, match=rf"in the C library's tanhf, [^;]* \({own.libm}, not glibc2\.\d+\)$"):
        architectures.compare(other, capped, prompt=9)


def test_batches_that_amx_would_misread_are_refused_and_run_without_repack(tmp_path):
    (source,) = architectures.write_models(tmp_path, "deepseek2")
    quantize(source, path := tmp_path / "f16.gguf", gguf.LlamaFileType.MOSTLY_F16)

    def decode(repack):
        backend = llama_backend(Options("avx512+amx", repack=repack))
        with Model(path, backend) as model, Context(model, Settings(context=256)) as context:
            return context.decode([1, 2])

    with pytest.raises(UnsupportedError, match=r"AMX holds this weight.*--no-repack"):
        decode(repack=True)
    assert decode(repack=False).any()


def test_a_real_embedding_model():
    result = assert_equal(model_path("minilm-f16"), prompt_and_steps(12, 0))
    assert [step.values for step in result.steps] == [384]


def test_a_real_language_model():
    assert_equal(model_path("smollm2-135m-q4_k_m"), prompt_and_steps(5, 2))
