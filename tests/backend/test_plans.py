"""What the backend plans, and what it only binds again. Every result is compared with a stock CPU run."""

from dataclasses import replace

import pytest

from ggml_gpu.backend import blueprints, plans, registration
from ggml_gpu.backend.registration import Options
from ggml_gpu.bench import synthetic
from ggml_gpu.core.compare import compare
from ggml_gpu.hosts.llama.host import llama_backend
from ggml_gpu.hosts.llama.model import Context, Model, Settings
from ggml_gpu.runtime.routine import Routine
from ggml_gpu.validate.logits import compare_model, prompt_and_steps
from tools.conformance import architectures

AVX2 = Options("avx2")


@pytest.fixture(scope="module")
def deep_model(tmp_path_factory):
    def make(layers):
        path = tmp_path_factory.mktemp("models") / "model.gguf"
        return synthetic.write_model(path, replace(synthetic.TINY, layers=layers), "q4_k_m")

    return make


@pytest.fixture
def lowered(new_backends, monkeypatch):
    """The op of each node that has been planned."""
    ops, lower = [], blueprints.lower
    monkeypatch.setattr(
        blueprints, "lower", lambda graph, to: ops.extend(n.op for n in graph.nodes) or lower(graph, to)
    )
    return ops


def assert_equal(path, script, **settings):
    result = compare_model(path, AVX2, script, Settings(**settings))
    assert result.steps and not result.differing and result.on_gpu["mul_mat"], result.steps
    return result


def test_more_layers_are_no_more_to_plan(deep_model, lowered, monkeypatch):
    counts = []
    for layers in (6, 14):
        monkeypatch.setattr(registration, "_backends", {})
        lowered.clear()
        assert assert_equal(deep_model(layers), prompt_and_steps(5, 1)).on_gpu["flash_attn_ext"] == 2 * layers
        counts.append(len(lowered))
    assert counts[0] == counts[1] > 0


@pytest.mark.parametrize(("flash", "ops"), [("on", {"flash_attn_ext"}), ("off", {"mul_mat", "soft_max"})])
def test_a_longer_cache_plans_only_attention(deep_model, lowered, flash, ops):
    def script(context):
        yield context.decode([7] * 255)
        yield context.decode([8])
        lowered.clear()
        yield context.decode([9])

    assert_equal(deep_model(4), script, flash=flash)
    assert set(lowered) == ops


def test_each_length_takes_the_cpus_path_for_that_length(deep_model):
    def script(context):
        for length in (3, 4, 7, 8, 11, 12, 63, 64, 7, 1):
            context.lib.llama_memory_clear(context.memory, True)
            yield context.decode(list(range(5, 5 + length)), every=True)

    assert_equal(deep_model(4), script)


def test_plans_that_were_dropped_are_made_again(tiny_model, lowered, monkeypatch):
    monkeypatch.setattr(plans, "_KEPT_PLANS", 1)
    monkeypatch.setattr(plans, "_KEPT_BLUEPRINTS", 1)

    def script(context):
        for length in (2, 3, 2):
            lowered.clear()
            yield context.decode([7] * length)

    assert_equal(tiny_model("q4_k_m"), script)
    assert "flash_attn_ext" in lowered


def test_freeing_one_model_keeps_the_plans_of_another(tiny_model, monkeypatch):
    backend = llama_backend(AVX2)
    with Model(tiny_model("q8_0"), backend) as model, Context(model, Settings()) as context:
        first = context.decode([5])
        with Model(tiny_model("q4_k_m"), backend) as other, Context(other, Settings()) as its_context:
            its_context.decode([5])
        monkeypatch.setattr(Routine, "place", lambda *arguments: pytest.fail("it was bound again"))
        context.lib.llama_memory_clear(context.memory, False)
        before = backend.on_gpu.total()
        assert not compare(first, context.decode([5])).differing
        assert backend.on_gpu.total() > before


def test_a_token_makes_one_rope_table_and_ten_dispatches_a_layer(deep_model, gpu):
    backend, counts = llama_backend(AVX2), []
    for layers in (4, 6):
        with Model(deep_model(layers), backend) as model, Context(model, Settings()) as context:
            before = gpu.dispatched.copy()
            context.decode([5])
            counts.append(gpu.dispatched - before)
    assert [count["ops/rope/table"] for count in counts] == [1, 1]
    assert counts[1].total() - counts[0].total() == 2 * 10 + 1  # every other layer has a V of another type


@pytest.mark.parametrize(("name", "with_queries"), [("qwen3", True), ("qwen3moe", True), ("gemma3", False)])
def test_ropes_join_the_cache_writes_across_norms(tmp_path, gpu, name, with_queries):
    """Gemma scales its queries after their rope, which must therefore stay where it is."""
    llama_backend(AVX2)  # which may check the adapter first
    model, before = architectures.write_models(tmp_path, name)[0], gpu.dispatched.copy()
    layers = assert_equal(model, prompt_and_steps(1, 1)).on_gpu["flash_attn_ext"]
    counts = gpu.dispatched - before
    assert layers and (counts["ops/rope/into_cache"], counts["ops/rope/apply"]) == (
        layers,
        0 if with_queries else layers,
    )
