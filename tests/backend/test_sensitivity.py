"""A model that hid a wrong last bit would prove nothing. Each that the tests use is shown one, on the CPU."""

import numpy as np
import pytest

from ggml_gpu.backend.tensors import array_at, label_of, op_of
from ggml_gpu.bench.synthetic import MIXES
from ggml_gpu.bridge.ggml.callbacks import callback
from ggml_gpu.hosts.llama import libllama
from ggml_gpu.hosts.llama.model import Context, Model, Settings
from ggml_gpu.validate.logits import prompt_and_steps
from tests.backend.test_models import ARCHITECTURES
from tools.conformance import architectures
from tools.fetch_model import model_path

OPS = ("mul_mat", "flash_attn_ext", "rope")


def logits(path, nudged=None, repack=True):
    """With the last bit flipped in every result of an op, but for the logits themselves. None if it has no such op."""
    library, found = libllama.library(), []

    def nudge(tensor, ask, _):
        if ask:
            return op_of(tensor, library) == nudged and not label_of(tensor).startswith("result")
        found.append(array_at(tensor.data, library.declared.ggml_nbytes(tensor) // 4, np.uint32).__ixor__(1).size)
        return True

    settings = Settings(threads=1, context=256)
    with Model(path, repack=repack) as model, Context(model, settings, callback("eval_callback", nudge)) as context:
        values = np.concatenate(list(prompt_and_steps(9, 2)(context))).view(np.uint32)
    return values if found or not nudged else None


def assert_feels_a_last_bit(path):
    plain, nudged = logits(path), {op: logits(path, op) for op in OPS}
    assert nudged["mul_mat"] is not None
    assert [op for op, values in nudged.items() if values is not None and (values == plain).all()] == []


@pytest.mark.parametrize("mix", MIXES)
def test_each_mix(tiny_model, mix):
    assert_feels_a_last_bit(tiny_model(mix))


@pytest.mark.parametrize("mix", ["q4_0", "q4_k_m"])
def test_repacking_is_felt(tiny_model, mix):
    assert (logits(tiny_model(mix)) != logits(tiny_model(mix), repack=False)).any()


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_each_architecture(tmp_path, name):
    for path in architectures.write_models(tmp_path, name):
        assert_feels_a_last_bit(path)


@pytest.mark.parametrize("name", ["minilm-f16", "smollm2-135m-q4_k_m"])
def test_each_real_model(name):
    assert_feels_a_last_bit(model_path(name))
