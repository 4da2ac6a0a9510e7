import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import pytest

from ggml_gpu.backend import registration
from ggml_gpu.bridge.ggml import builds
from ggml_gpu.cases import cpus
from ggml_gpu.cpu.profile import profile_named
from ggml_gpu.ops.base import OPS
from ggml_gpu.validate.receipts.receipt import checksum

# Every release must confirm this file as it is. If it fails, mend the code or synthetic.py, never the file.
FIXTURE = Path(__file__).parents[1] / "fixtures" / "receipt-1.json"
RUN = ("-p", "Hi", "-n", 3, "--threads", 2)


@pytest.fixture
def model(tiny_model, tmp_path):
    return Path(shutil.copy(tiny_model("q4_k_m"), tmp_path))


@pytest.fixture
def receipt(model):
    return Path(shutil.copy(FIXTURE, model.parent))


def rewrite(receipt, **changes):
    """As a forger would, with a new checksum."""
    content = json.loads(receipt.read_text()) | changes
    del content["checksum"]
    receipt.write_text(json.dumps(content | {"checksum": checksum(content)}))


def verdict(cli, receipt, *arguments):
    status, out, _ = cli("check", receipt, "--on", "cpu", "--json", *arguments)
    found = json.loads(out)
    return status, found["result"], found["step"]


def test_fixture_checks_on_the_gpu(cli, receipt):
    status, out, _ = cli("check", receipt, "--json")
    assert (status, json.loads(out)["prompt"]) == (0, "<s>Q: Hi</s>A:")


def test_fixture_checks_with_no_gpu(receipt):
    def check(on):
        command = [sys.executable, "-m", "ggml_gpu", "check", receipt, "--on", on]
        environment = os.environ | {"VK_DRIVER_FILES": "none", "VK_ICD_FILENAMES": "none"}
        return subprocess.run(command, env=environment, capture_output=True, text=True, cwd=FIXTURE.parents[2])

    assert check("gpu").returncode == 2
    assert check("cpu").stdout.startswith("confirmed on the stock CPU backend, with profile avx2: 6 of 6 steps")


@pytest.mark.parametrize("settings", [("--profile", "avx2", "--seed", 7), ("--profile", "invariant", "--temp", 0)])
def test_receipt_of_a_run_checks_on_the_cpu(cli, model, tmp_path, settings):
    receipt = tmp_path / "run.json"
    status, out, _ = cli("run", model, *RUN, *settings, "--receipt", receipt, "--json")
    assert status == 0 and json.loads(out)["tokens"] == json.loads(receipt.read_text())["tokens"]
    assert tmp_path.name not in receipt.read_text()
    assert sorted(tmp_path.iterdir()) == [model, receipt]
    assert verdict(cli, receipt) == (0, "confirmed", None)


def test_receipt_never_replaces_an_input_and_is_refused_before_the_run(cli, model, tmp_path):
    prompt, link, before = tmp_path / "prompt.txt", tmp_path / "link", model.read_bytes()
    prompt.write_text("Hi")
    link.symlink_to(model)
    for place in (model, link, prompt, tmp_path, tmp_path / "missing" / "run.json"):
        status, out, err = cli("run", model, "-f", prompt, "--receipt", place)
        assert (status, out) == (2, "") and err.startswith(f"error: cannot write {place}")
    assert (model.read_bytes(), prompt.read_text()) == (before, "Hi")


def test_failed_write_keeps_the_old_receipt(cli, model, receipt, monkeypatch):
    def fail(descriptor):
        raise OSError("the disk is full")

    monkeypatch.setattr(os, "fsync", fail)
    status, _, err = cli("run", model, *RUN, "--profile", "avx2", "--receipt", receipt)
    assert status == 2 and "the disk is full" in err
    assert receipt.read_bytes() == FIXTURE.read_bytes() and len(list(receipt.parent.iterdir())) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_receipt_saved_by_another_tool(cli, receipt, encoding):
    text = json.dumps(json.loads(receipt.read_text()), indent="\t", sort_keys=True).replace(": 1.0,", ": 1,")
    receipt.write_text(text.replace("85,", "85.0,"), encoding, newline="\r\n")
    assert verdict(cli, receipt) == (0, "confirmed", None)


def test_edited_receipt(cli, receipt):
    receipt.write_text(receipt.read_text().replace('"threads": 2', '"threads": 3'))
    assert verdict(cli, receipt) == (1, "edited receipt", None)


def test_changed_model(cli, receipt, model):
    model.write_bytes(model.read_bytes()[:-1] + b"\x01")
    assert verdict(cli, receipt) == (1, "changed model", None)


@pytest.mark.parametrize(
    ("key", "value", "result"), [("digests", "0" * 16, "other logits"), ("tokens", 9, "other token")]
)
def test_first_step_that_differs(cli, receipt, key, value, result):
    items = json.loads(receipt.read_text())[key]
    rewrite(receipt, **{key: [*items[:3], value, value, value]})
    assert verdict(cli, receipt) == (1, result, 3)


def test_finding_the_model(cli, receipt, model, tmp_path, monkeypatch):
    (tmp_path / "models").mkdir()
    moved = model.rename(tmp_path / "models" / model.name)
    rewrite(receipt, model=str(moved))
    assert "name it with --model" in cli("check", receipt).err
    assert verdict(cli, receipt, "--model", moved)[0] == 0
    with monkeypatch.context() as patch:
        patch.chdir(moved.parent)
        assert verdict(cli, receipt)[0] == 0
    rewrite(receipt, hub="owner/repository/tiny.gguf")
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda *name: {("owner/repository", "tiny.gguf"): moved}[name]
    )
    assert verdict(cli, receipt)[0] == 0


def test_receipt_of_version_2_stores_every_trait_and_checks_anywhere(cli, model):
    """It was made on Debian 13, whose compiler and libm make no difference to a Llama."""
    receipt = Path(shutil.copy(FIXTURE.with_name("receipt-2.json"), model.parent))
    assert json.loads(receipt.read_text())["traits"]["libm"] == "glibc2.41"
    assert verdict(cli, receipt) == (0, "confirmed", None)
    assert cli("check", receipt).status == 0
    rewrite(receipt, digests=["0" * 16] * len(json.loads(receipt.read_text())["tokens"]))
    assert verdict(cli, receipt) == (1, "other logits", 0)


def test_trait_that_the_model_reaches_is_named(cli, model, tmp_path):
    receipt = tmp_path / "run.json"
    assert cli("run", model, *RUN, "--profile", "avx2+no-tiled+chains1", "--receipt", receipt).status == 0
    assert json.loads(receipt.read_text())["traits"] == profile_named("avx2+no-tiled+chains1").traits
    status, out, err = cli("check", receipt, "--on", "cpu")
    assert (status, out) == (2, "") and " in tiled products (tiled, not no-tiled); a GPU can" in err


def test_cpu_that_lacks_the_instructions(cli, receipt, monkeypatch):
    monkeypatch.setitem(builds.VARIANTS, "avx512+amx", ("ggml-cpu-sapphirerapids", {"amx_of_the_future"}))
    monkeypatch.setattr(cpus, "_built", cpus._built.__wrapped__)
    rewrite(receipt, profile="avx512+amx+no-tinyblas")
    status, _, err = cli("check", receipt, "--on", "cpu")
    assert status == 2 and "differs from profile avx512+no-tinyblas+amx in" in err
    assert "this CPU lacks amx_of_the_future" in err


def test_run_plays_wholly_on_the_gpu_what_no_trait_describes(model, tmp_path, other_libm):
    def run(function):
        command = [sys.executable, "-m", "ggml_gpu", "run", model, *map(str, RUN), "--json", "--receipt", receipt]
        done = subprocess.run(command, env=os.environ | other_libm(function), capture_output=True, text=True)
        assert done.returncode == 0 and "will not equal this machine's CPU" in done.stderr, done.stderr
        assert "the CPU computes" not in done.stderr
        return json.loads(done.stdout)["profile"]

    receipt = tmp_path / "run.json"
    assert run("expf") == "avx2"
    assert "cpu-" not in run("sincosf")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 3}, "version 3; this release reads 2, so upgrade"),
        ({"version": 2}, "'traits' is missing"),
        ({"version": 2, "traits": {"sve": True}}, "the trait sve = True, which is unknown here, so upgrade"),
        ({"version": 2, "traits": {"libm": ["musl"]}}, "which is unknown here"),
        ({"version": 2, "traits": {"isa": "avx512"}}, "its traits are not those of profile avx2"),
        ({"profile": "native"}, "unknown profile"),
        ({"format": "other"}, "is not a receipt"),
        ({"threads": "2"}, "'threads' is missing or of the wrong type"),
        ({"digests": []}, "a digest for each"),
        ({"prompt": [1 << 40]}, "a token that the model lacks"),
        ({"ggml": "2.0.0"}, "the bits of ggml 2.0.0"),
        ({"environment": ["LLAMA_ATTN_ROT_DISABLE=1"]}, "the run had LLAMA_ATTN_ROT_DISABLE=1"),
        ({"profile": "invariant", "cache_type": "q8_0"}, "it takes the fast Hadamard transform"),
    ],
)
def test_refusals(cli, receipt, changes, message):
    rewrite(receipt, **changes)
    status, out, err = cli("check", receipt, "--on", "cpu")
    assert (status, out) == (2, "") and message in err


def test_receipt_cut_short(cli, receipt):
    receipt.write_bytes(FIXTURE.read_bytes()[:300])
    status, _, err = cli("check", receipt)
    assert status == 2 and "cut short" in err


def test_the_cpus_share_is_named_and_not_put_down_to_the_gpu(cli, model, new_backends, device, monkeypatch):
    adapter, receipt = device.gpu.adapter.name, model.with_name("native.json")  # so that this CPU may stand in
    assert cli("run", model, *RUN, "--receipt", receipt).status == 0
    assert cli("check", receipt).out.startswith(f"confirmed on {adapter}, ")
    monkeypatch.setattr(registration, "_backends", {})
    monkeypatch.delitem(OPS, "rope")
    status, out, _ = cli("check", receipt)
    assert status == 0 and out.startswith(f"confirmed by the CPU and {adapter} together, ")
    assert re.search(r"and the CPU \d+: rope \d+; get_rows", out)


def test_a_receipt_records_the_threads_that_openmp_grants(model, tmp_path):
    def limited(*arguments, limit):
        command = [sys.executable, "-m", "ggml_gpu", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OMP_THREAD_LIMIT": limit})

    receipt = tmp_path / "limited.json"
    done = limited("run", model, "-p", "Hi", "-n", 2, "--threads", 5, "--receipt", receipt, limit="2")
    assert json.loads(receipt.read_text())["threads"] == 2 and "the GPU computed" in done.stderr
    assert limited("check", receipt, limit="1").returncode == 0
    done = limited("check", receipt, "--on", "cpu", limit="1")
    assert done.returncode == 2 and "give it 1, not 2" in done.stderr
