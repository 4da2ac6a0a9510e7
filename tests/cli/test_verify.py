import json
import re

import pytest

from ggml_gpu import OracleError
from ggml_gpu.bridge.ggml import builds
from ggml_gpu.cases import cpus
from ggml_gpu.cases.inputs import Inputs
from tests.gguf_files import gguf, stored, write

ONE_CASE = ("--only", "avx2 mul_mat f16 13x189 by 7 f32 heavy")

# The adapter is checked before any test spoils the kernels or hides the oracle.
pytestmark = pytest.mark.usefixtures("device")


@pytest.fixture
def model(tmp_path):
    matrices = [
        stored(type, type, (256, 16))._replace(data=Inputs(type).matrix(type, 16, 256).tobytes())
        for type in ("f16", "q8_0", "q4_k")
    ]
    return write(tmp_path, gguf(tensors=[*matrices, stored("norm", ne=(256,)), stored("rare", "i16", (256, 2))]))


@pytest.fixture
def no_oracle(monkeypatch):
    def refuse(*arguments):
        raise OracleError("there is no compiler")

    monkeypatch.setattr(builds, "ggml_cpu", refuse)
    monkeypatch.setattr(cpus, "_built", cpus._built.__wrapped__)
    monkeypatch.setattr(cpus, "native_cpu_if_any", lambda: None)


def test_equal(cli):
    status, out, _ = cli("verify", *ONE_CASE)
    assert status == 0
    assert re.search(r"avx2 mul_mat f16 +1 +91 +0", out)
    assert out.endswith("0 of 91 values differ.\n") and "digest" not in out


def test_the_profile_is_this_machines_and_is_named(cli):
    native = cpus.native_cpu().profile.name
    status, out, _ = cli("verify", "--only", "tanh [1024]", "--json")
    report = json.loads(out)
    assert (status, report["profile"], report["notes"]) == (0, native, [])
    assert [row["group"] for row in report["rows"]] == [f"{native} tanh"]
    assert f"arithmetic, profile {native}\n" in cli("verify", "--only", "tanh [1024]").out


def test_another_libm_is_named_and_not_blamed_on_the_gpu(cli):
    other = {"glibc2.36": "glibc2.41", "glibc2.41": "glibc2.36"}[cpus.native_cpu().profile.libm]
    status, out, _ = cli("verify", "--profile", f"avx2+{other}", "--only", "tanh [1024]")
    assert status == 0 and out.endswith("0 of 1,024 values differ.\n")
    assert "Compared with digests" in out and f"not {other})" in out


def test_a_model_whose_profile_no_cpu_here_has_says_what_was_left_out(cli, tiny_model):
    status, out, _ = cli("verify", tiny_model("q4_k_m"), "--profile", "avx2+no-tiled")
    assert status == 0 and re.search(r"\n0 of [\d,]+ values differ", out)
    assert re.search(r"The logits could not be compared, because .* tiled products \(tiled, not no-tiled\)", out)


def test_reordered_sum_is_caught(cli, reordered_sums):
    status, out, _ = cli("verify", *ONE_CASE)
    assert status == 1
    assert re.search(r"First difference in .*: element \d+: CPU 0x\w{8}, GPU 0x\w{8} \([\d,]+ ULP\)", out)


def test_digests_stand_in_for_a_missing_oracle(cli, no_oracle):
    status, out, _ = cli("verify", *ONE_CASE)
    assert status == 0
    assert "digests recorded from the real ggml, because there is no compiler" in out


def test_digests_catch_a_reordered_sum(cli, no_oracle, reordered_sums):
    status, out, _ = cli("verify", *ONE_CASE, "--json")
    assert status == 1
    assert json.loads(out)["rows"][0]["first"].endswith("the digest differs")


def test_model(cli, model):
    status, out, _ = cli("verify", model, "--json")
    report = json.loads(out)
    assert (status, report["differing"]) == (0, 0)
    assert report["values"] == sum(row["values"] for row in report["rows"]) > 0
    assert {row["group"].split(" by ")[0] for row in report["rows"]} == {
        "f16 matrices",
        "f16 transposed",
        "q8_0 matrices",
        "q4_k matrices",
    }
    assert "i16" in report["notes"][0]


def test_model_catches_a_reordered_sum(cli, model, reordered_sums):
    status, out, _ = cli("verify", model)
    assert status == 1
    assert "First difference in f16: element" in out


def test_model_without_an_oracle_says_what_ran(cli, model, no_oracle):
    status, out, _ = cli("verify", model, *ONE_CASE)
    assert status == 0
    assert "built-in cases ran in place of the model" in out


def test_model_without_matrices_is_an_error(cli, tmp_path):
    status, _, err = cli("verify", write(tmp_path, gguf()))
    assert status == 2
    assert "has no matrix" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "no such case"], "no built-in case has"),
        (["--profile", "neon"], "unknown profile"),
        (["--threads", "0"], "threads must be"),
        (["--adapter", "99"], "no adapter matches"),
        (["--fast"], "No such option"),
    ],
)
def test_bad_arguments(cli, arguments, message):
    status, out, err = cli("verify", *arguments)
    assert (status, out) == (2, "")
    assert message in err and "Traceback" not in err
