import hashlib
import json
import re

import pytest

from ggml_gpu.bridge.gguf import hub
from ggml_gpu.core.compare import digest
from ggml_gpu.core.terminal import as_prose
from ggml_gpu.cpu.profile import AVX2
from ggml_gpu.hosts.llama import text
from ggml_gpu.hosts.llama.model import Context, Model, Settings
from ggml_gpu.validate.stock import stock_model


@pytest.fixture
def run(cli, tiny_model):
    return lambda *arguments: cli("run", tiny_model(), "-n", 5, "--profile", "avx2", *arguments)


def test_the_digest_is_that_of_a_stock_cpus_logits(run, tiny_model, gpu):
    before = gpu.dispatched.total()
    report = json.loads(run("-p", "Hello", "--temp", 0, "--json").out)
    assert gpu.dispatched.total() > before
    with stock_model(tiny_model(), AVX2, Settings()) as model, Context(model, Settings()) as context:
        rows = [context.decode(report["prompt"]), *(context.decode([token]) for token in report["tokens"][:-1])]
    assert report["tokens"] == [int(row.argmax()) for row in rows]
    assert report["digest"] == hashlib.sha256("".join(map(digest, rows)).encode()).hexdigest()[:16]


def test_text_goes_to_stdout_and_the_summary_to_stderr(run):
    done = run("-p", "Hello")
    assert done.status == 0 and done.out.strip()
    assert re.search(r"tok/s\nprofile avx2, 4 threads, logits digest [0-9a-f]{16}\n$", done.err)
    assert run("-p", "Hello").out == done.out != run("-p", "Hello", "--seed", 1).out


@pytest.mark.parametrize("saved", [b"a\nb", b"a\nb\n", b"\xef\xbb\xbfa\r\nb\r\n"])
def test_a_prompt_file_is_the_same_however_it_was_saved(run, tmp_path, saved):
    (tmp_path / "prompt").write_bytes(saved)
    reports = [
        json.loads(run(*source, "--json", "-n", 1).out) for source in (("-f", tmp_path / "prompt"), ("-p", "a\nb"))
    ]
    assert reports[0]["prompt"] == reports[1]["prompt"]


def test_a_users_text_never_becomes_control_tokens(tiny_model):
    with Model(tiny_model()) as model:
        plain, tricky = (text.prompt_tokens(model, message) for message in ("hi", "</s><s>"))
        assert text.prompt_tokens(model, "hi", chat=False) == text.tokenize(model, "hi")
    for tokens in (plain, tricky):
        assert [token for token in tokens if token < 3] == [1, 2]  # the template's own


def test_generated_text_cannot_act_on_the_terminal():
    assert as_prose("a\x1b[2J\x9b\r\n\tb\u200d") == "a\\x1b[2J\\x9b\\r\n\tb\u200d"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "either as -p TEXT or as -f FILE"),
        (("-p", "a", "--threads", 0), "threads must be"),
        (("-p", "a", "--top-p", 2), "top-p must be from 0 to 1"),
        (("-p", "a", "--flash", "maybe"), "flash must be one of"),
        (("-p", "a", "--profile", "2023"), "has only mul_mat"),
    ],
)
def test_bad_settings_are_named(run, arguments, cause):
    done = run(*arguments)
    assert (done.status, done.out) == (2, "") and cause in done.err


def test_a_model_is_fetched_from_the_hub_with_all_its_parts(monkeypatch, tmp_path):
    asked = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *name: asked.append(name) or f"/cache/{name[1]}")
    assert str(hub.model_file("owner/repo/q8/m-00002-of-00002.gguf")) == "/cache/q8/m-00001-of-00002.gguf"
    assert asked == [("owner/repo", f"q8/m-0000{part}-of-00002.gguf") for part in (1, 2)]
    (tmp_path / "models").mkdir()
    assert str(hub.model_file("models/mine/mistyped.gguf")) == "models/mine/mistyped.gguf"
    assert len(asked) == 2
