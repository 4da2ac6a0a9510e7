import json
import re
import shutil
import struct
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from ggml_gpu.backend import cpus
from ggml_gpu.backend.registration import Options
from ggml_gpu.bridge.gguf.header import read_header
from ggml_gpu.core.compare import compare
from ggml_gpu.hosts.llama import libllama
from ggml_gpu.hosts.llama.host import llama_backend
from ggml_gpu.hosts.llama.model import Context, Settings
from ggml_gpu.ops.base import OPS
from ggml_gpu.ops.rope import into_cache
from ggml_gpu.validate.diff.page import page_of
from ggml_gpu.validate.diff.report import Report, Tally
from ggml_gpu.validate.diff.session import diff_model
from ggml_gpu.validate.diff.watch import Watcher
from ggml_gpu.validate.sides import parse_side

GPU, CPU = "gpu:profile=avx2,threads=1", "cpu:profile=avx2,threads=1"
SHORT = ("-p", "Hi", "-n", 2)  # nine tokens


@pytest.fixture
def model(tiny_model):
    return tiny_model("q4_k_m")


@pytest.fixture
def diff(cli, model):
    def run(a, b, *arguments, model=model):
        status, out, err = cli("diff", model, a, b, "--json", *(arguments or SHORT))
        assert status < 2, err
        report = json.loads(out)
        assert status == (report["first"] is not None)
        return report

    return run


def where(found):
    return found["step"], found["token"], found["name"], found["op"]


def differing(report):
    return [node["name"] for node in report["nodes"] if node["differing"]]


def scaled(node, at, factor):
    """The node with one float of its parameters changed."""
    params = bytearray(node.params)
    struct.pack_into("<f", params, at, struct.unpack_from("<f", params, at)[0] * factor)
    return replace(node, params=bytes(params))


@pytest.fixture
def faulty_attention(new_backends, monkeypatch):
    op = OPS["flash_attn_ext"]
    monkeypatch.setitem(OPS, "flash_attn_ext", replace(op, plan=lambda node, to: op.plan(scaled(node, 0, 1.01), to)))


def test_gpu_equals_cpu(diff):
    report = diff(GPU, CPU)
    assert (report["first"], report["parting"], report["not_finite"], report["notes"]) == (None, None, [], [])
    assert len(report["nodes"]) > 40 and all(node["values"] for node in report["nodes"])


def test_thread_count_matters_from_token_257(diff):
    report = diff(CPU, "cpu:profile=avx2,threads=2", "--no-chat", "-p", "x" * 253, "-n", 5)
    assert where(report["first"]) == (3, 256, "kqv_out-0", "flash_attn_ext")
    assert "splits its keys by thread count from token 257" in report["first"]["cause"]
    assert "512 keys to a thread; B takes attention's split KV path, with 256" in report["first"]["cause"]


@pytest.mark.parametrize(
    ("a", "b", "token", "cause"),
    [
        ("", ",ubatch=5", 4, "A takes repacked weights by four columns, for a batch of 9; B takes .* by one column"),
        (",ubatch=5", "", 4, "A takes repacked weights by one column, for a batch of 5; B takes .* by four columns"),
        (",repack=off", ",repack=off,ubatch=4", 0, "A takes the tiled product, .* B takes one dot product at a time"),
    ],
)
def test_changed_ubatch(diff, a, b, token, cause):
    first = diff(CPU + a, CPU + b)["first"]
    assert where(first) == (0, token, "Qcur-0", "mul_mat")
    assert first["element"][1] == token and first["ulps"] == abs(int(first["a"], 16) - int(first["b"], 16)) > 0
    assert re.match(cause, first["cause"])


@pytest.mark.parametrize("isolate", [(), ("--isolate",)])
def test_ubatches_that_change_no_bit_are_equal(diff, tiny_model, isolate):
    """Both take tinyBLAS. The scores of later tokens' cells differ, and there are as many heads as tokens."""
    a, b = (f"{CPU},flash=off,ubatch={size}" for size in (4, 6))
    report = diff(a, b, "--no-chat", "-p", "x" * 11, "-n", 2, *isolate, model=tiny_model("f16"))
    assert (report["first"], report["notes"]) == (None, [])
    scores = next(node for node in report["nodes"] if node["name"] == "kq-0")
    assert scores["values"] == 4 * sum(range(1, 14))


def test_flash_attention_on_one_side(diff):
    report = diff(f"{CPU},flash=off", CPU, *SHORT, "--isolate")
    assert where(report["first"])[2:] == ("kqv_out-0", "flash_attn_ext")
    assert "only B uses flash attention" in report["first"]["cause"]
    assert differing(report) == ["kqv_out-0", "kqv_out-1"]
    assert "kq-0, kq_soft_max-0" in report["notes"][0]


def test_cache_type_and_the_parting_of_greedy_text(diff):
    report = diff(CPU, f"{CPU},cache-type=q4_0", "-p", "Hi", "-n", 24)
    assert where(report["first"]) == (0, 0, "cache_k_l0", "set_rows")
    assert "as f16, and B as q4_0" in report["first"]["cause"]
    own = diff(f"{CPU},cache-type=q4_0", CPU, "-p", "Hi", "-n", 24)["tokens"]
    step = next(step for step in range(24) if own[step] != report["tokens"][step])
    assert [report["parting"][key] for key in ("step", "a", "b")] == [step, report["tokens"][step], own[step]]


def test_planted_fault(diff, faulty_attention):
    report = diff(CPU, GPU)
    assert where(report["first"]) == (0, 1, "kqv_out-0", "flash_attn_ext")  # token 0 has one key, so no scale matters
    assert "suspect a fault in a kernel" in report["first"]["cause"]
    assert len(differing(report)) > 20


@pytest.mark.parametrize("sides", [(CPU, GPU), (GPU, CPU)])
def test_isolate_blames_the_faulty_kernel_alone(diff, faulty_attention, sides):
    report = diff(*sides, *SHORT, "--isolate")
    assert differing(report) == ["kqv_out-0", "kqv_out-1"]
    assert report["worst"][0]["error"] >= report["worst"][1]["error"] > 0


def test_another_backends_fault(diff, faulty_attention):
    library = libllama.library()
    registry = llama_backend(Options("avx2")).registry
    library.declared.ggml_backend_register(registry)
    try:
        report = diff(f"{CPU},repack=off", "ggml-gpu:threads=1,repack=off", *SHORT, "--isolate")
    finally:
        cpus.unregister(library, registry)
    assert {node["op"] for node in report["worst"]} == {"flash_attn_ext"}
    assert "no profile describes how B" in report["first"]["cause"]


def test_fault_in_a_fused_kernel(diff, new_backends, monkeypatch):
    table = into_cache.table_dispatch
    monkeypatch.setattr(into_cache, "table_dispatch", lambda node, *tokens: table(scaled(node, 20, 2), *tokens))
    report = diff(CPU, GPU)
    assert differing(report) == []
    assert where(report["first"]) == (0, 8, "logits", "graph")
    assert "a kernel of B that fuses nodes" in report["first"]["cause"]


@pytest.mark.parametrize("side", [GPU, CPU])
def test_watching_changes_no_bit(model, side):
    steps, settings, seen = [[1, 85, 62, 3, 76, 109, 2, 69, 62], [7], [300]], Settings(threads=1), []
    with parse_side(side).load(model) as loaded, Context(loaded, settings) as plain:
        watcher = Watcher(loaded, settings)
        with watcher.context:
            watcher.learn_shapes(5)
            for tokens, position in zip(steps, (0, 9, 10), strict=True):
                watched = watcher.read(tokens, position, lambda node, values: seen.append(node))
                assert not compare(plain.decode(tokens), watched).differing
    assert len(seen) > 120


def test_first_value_that_is_not_finite(diff, model, tmp_path):
    damaged = shutil.copy(model, tmp_path)
    np.memmap(damaged, np.float32, "r+", read_header(damaged).tensors["blk.0.ffn_norm.weight"].offset, 8)[7] = np.inf
    report = diff(f"{CPU},flash=off", f"{CPU},flash=off", model=damaged)
    assert [(one["side"], *where(one), one["element"]) for one in report["not_finite"]] == [
        (side, 0, 0, "ffn_norm-0", "mul", [7, 0, 0, 0]) for side in "AB"
    ]


def test_memory_does_not_grow_with_the_steps(model):
    used = []

    def measured(steps):
        for step in steps:
            used.append(tracemalloc.get_traced_memory()[0])
            yield step

    tracemalloc.start()
    try:
        diff_model(model, parse_side(CPU), parse_side(f"{CPU},repack=off"), "Hi", 40, progress=measured)
    finally:
        tracemalloc.stop()
    assert min(used[-10:]) < max(used[5:15]) + 100_000  # one step's values are 70,000 bytes


def test_text_and_page(cli, model, tmp_path):
    page = tmp_path / "diff.html"
    status, out, _ = cli("diff", model, CPU, f"{CPU},ubatch=5", *SHORT, "--isolate", "--html", page)
    assert status == 1
    assert "step 0, token 4, layer 0, Qcur-0 (mul_mat)" in out and "Own error" in out
    assert re.search(r"A 0x\w{8}, B 0x\w{8} \(\d+ ULP\)", out)
    assert re.findall(r'class="s\d first" title="([^:]*)', page.read_text()) == ["Qcur-0"]
    assert not re.search("<script|src=|href=|url", page.read_text())


def test_names_stay_text_on_the_page():
    name = '"><script>alert(1)</script>\x1b'
    node = Tally(0, name, name, 1, 1, 0.5, 0)
    page = page_of(Report(name, {"A": name}, False, notes=[name], nodes=[node], worst=[node]))
    assert "<script" not in page and "\x1b" not in page and "&lt;script" in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Vulkan9"], "there is no device 'Vulkan9'; the devices are gpu, cpu"),
        (["cpu:thread=2"], "cpu has no setting 'thread'; it has threads"),
        (["cpu:layers=1"], "cpu has no setting 'layers'"),
        (["cpu:threads"], "give threads once"),
        (["cpu:threads=two"], "threads must be a whole number"),
        (["cpu:threads=0"], "threads must be a whole number from 1"),
        (["cpu:repack=maybe"], "repack must be on or off"),
        (["cpu:flash=yes"], "flash must be one of"),
        (["gpu:profile=neon"], "unknown profile"),
        (["cpu", "-p", "a", "-f", "b"], "either as -p"),
        (["cpu", "--html", "/no/such/folder/diff.html"], "cannot write"),
    ],
)
def test_bad_arguments(cli, model, arguments, message):
    status, out, err = cli("diff", model, "cpu", *arguments)
    assert (status, out) == (2, "")
    assert message in err
