import json
import re
from dataclasses import replace

import pytest

from ggml_gpu.bench import models, planning, suite, synthetic
from ggml_gpu.bench.kernels import kernels
from ggml_gpu.bench.models import Lengths
from ggml_gpu.ops.base import OPS

pytestmark = pytest.mark.usefixtures("device")  # checked before any test breaks the kernels


@pytest.fixture
def f16_kernel(executor):
    """The name of the product of f16 rows by one column."""
    small = executor.target.tuning.small_workloads
    return next(kernel.name for kernel in kernels(small) if re.fullmatch(r"f16 \w+ by 1", kernel.name))


def test_kernel_is_timed_beside_the_cpu_and_the_copy(cli, f16_kernel):
    status, out, _ = cli("bench", "--only", f16_kernel, "--json")
    copy, kernel, *_ = json.loads(out)["kernels"]
    assert (status, copy["name"], kernel["name"], kernel["differing"]) == (0, "copy", f16_kernel, 0)
    assert kernel["cpu_rate"] > 0
    assert kernel["share_of_copy"] == kernel["rate"] / copy["rate"]


def test_kernel_with_wrong_bits_gets_no_time(cli, f16_kernel, reordered_sums):
    status, out, _ = cli("bench", "--only", f16_kernel)
    assert status == 1
    assert re.search(rf"{f16_kernel} +[\d,]+ differ +GB/s", out)


def test_loading(cli):
    status, out, _ = cli("bench", "--only", "load")
    assert status == 0
    assert re.search(r"load from the page cache +equal", out)


def test_unknown_kernel(cli):
    assert cli("bench", "--only", "nothing") == (2, "", "error: no kernel has 'nothing' in its name\n")


def test_planning_is_timed_once_its_logits_are_the_cpus(cli, new_backends, monkeypatch):
    monkeypatch.setattr(planning, "_SHAPE", synthetic.TINY)
    status, out, _ = cli("bench", "--only", "planning", "--threads", 2, "--json")
    times = json.loads(out)["planning"]
    assert (status, [time["name"] for time in times]) == (0, [planning.NEW_PROMPT, planning.LONGER_CACHE])
    assert all(0 < time["median_seconds"] <= time["worst_seconds"] and time["differing"] == 0 for time in times)


def test_planning_of_a_whole_model_claims_no_comparison(cli, new_backends, monkeypatch, tmp_path):
    lengths = Lengths(prompt=4, steps=2, depth=planning.CONTEXT)
    monkeypatch.setattr(suite, "Lengths", lambda *_, **__: lengths)
    monkeypatch.setattr(models, "_first_token_seconds", lambda *_: None)
    status, out, _ = cli("bench", synthetic.write_model(tmp_path / "tiny.gguf", synthetic.TINY, "q8_0"), "--threads", 2)
    assert status == 0
    assert re.search(rf"{planning.NEW_PROMPT} +not compared +[\d.]+ ms", out)


@pytest.mark.parametrize("keys", [256, 768])
def test_the_attention_of_each_timed_length_is_checked(cli, new_backends, monkeypatch, tiny_model, keys):
    """A prompt of 256 is followed by tokens on 512 keys, but those that are timed have 256, or 768 at depth."""
    plan = OPS["flash_attn_ext"].plan

    def spoilt(node, target):
        is_chosen = (node.source(0).ne[1], node.source(1).ne[1]) == (1, keys)
        return plan(replace(node, params=b"\xff" + node.params[1:]) if is_chosen else node, target)

    monkeypatch.setitem(OPS, "flash_attn_ext", replace(OPS["flash_attn_ext"], plan=spoilt))
    monkeypatch.setattr(suite, "Lengths", lambda *_: Lengths(prompt=256, steps=4, depth=512))
    status, out, _ = cli("bench", tiny_model("f16"), "--threads", 2, "--json")
    assert status == 1 and json.loads(out)["models"][0]["differing"]
