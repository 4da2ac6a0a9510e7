"""llama-server under `exec`, against its own plain run on the CPU."""

import base64
import json
import random
import re
from concurrent.futures import ThreadPoolExecutor

import gguf
import pytest

from ggml_gpu.bench import synthetic
from ggml_gpu.bridge.gguf.header import read_header
from tests.backend import files
from tests.backend.programs import EXEC, free_port, llama_server, rpc_server
from tools.conformance import architectures

pytestmark = pytest.mark.usefixtures("device")  # so that the programs find the adapter checked

PROMPT = list(range(270, 290))


@pytest.fixture
def server(programs, tmp_path):
    """Starts one with these arguments: under `exec` with the options in `under`, or else plain."""

    def start(*arguments, under=None):
        start = () if under is None else (*EXEC, "--report", tmp_path / "report", *under, "--")
        return llama_server(tmp_path / "log", *start, programs / "llama-server", "-t", 2, *arguments)

    return start


def report(folder):
    return json.loads((folder / "report").read_text())


def with_tokenizer(path, target):
    """test-llama-archs gives its models none, and the server needs one."""
    reader = gguf.GGUFReader(path)
    architecture = reader.fields["general.architecture"].contents()
    writer = gguf.GGUFWriter(target, architecture)
    for name, field in reader.fields.items():
        if name.startswith(f"{architecture}.") and not name.endswith("context_length") and field.contents() != []:
            writer.add_key_value(name, field.contents(), field.types[0], field.types[-1] if field.types[1:] else None)
    writer.add_context_length(2048)
    words = read_header(path).tensors["token_embd.weight"].ne[1]
    writer.add_tokenizer_model("llama")
    writer.add_token_list(["<unk>", "<s>", "</s>", "\n", *(f"w{number}" for number in range(words - 4))])
    writer.add_token_types([2, 3, 3, *[1] * (words - 3)])
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, tensor.data)
    writer.write_header_to_file(), writer.write_kv_data_to_file(), writer.write_tensors_to_file(), writer.close()
    return target


@pytest.mark.parametrize("name", ["llama", "gemma3", "qwen35"])
def test_invariant_gives_each_request_its_own_bits_under_the_defaults(server, tiny_model, tmp_path, name):
    if name == "llama":
        model = tiny_model("f16")
    else:
        model = with_tokenizer(architectures.write_models(tmp_path, name)[0], tmp_path / "model.gguf")
    long = [4 + (7 * at) % 120 for at in range(300)]
    prompts = [
        long[:20],
        long,
        long[5:45],
        [*long[:30], 9, 8, 7],
        long[2:250],
        [*long[:280], 5],
        long[9:12],
        long[::-1],
    ]
    lengths = [3, 8, 5, 9, 2, 6, 12, 4]
    settings = "-m", model, "--slot-save-path", tmp_path
    with server(*settings, "-np", 1, "--swa-full", "--cache-ram", 0, under=("--profile", "invariant")) as client:
        alone = [client.complete(*pair, cache_prompt=False) for pair in zip(prompts, lengths, strict=True)]
    with server(*settings, under=("--profile", "invariant")) as client, ThreadPoolExecutor(5) as pool:
        assert list(pool.map(client.complete, prompts, lengths)) == alone
        client.ask("completion", {"prompt": long[:290], "n_predict": 1, "id_slot": 1})
        assert client.ask("slots/1?action=save", {"filename": "slot"})["n_saved"]
        assert list(pool.map(client.complete, prompts[::-1], lengths[::-1])) == alone[::-1]
        assert client.ask("slots/2?action=restore", {"filename": "slot"})["n_restored"]
        assert client.complete(long, lengths[1], id_slot=2) == alone[1]
    assert "kv_unified = 'true'" in (tmp_path / "log").read_text()
    assert report(tmp_path)["on_gpu"]["flash_attn_ext"] and not report(tmp_path)["on_host"]


def test_invariant_reuses_no_shifted_keys(server, tiny_model):
    longer, shorter = list(range(260, 330)), [*range(260, 270), *range(280, 330), 300]
    with server("-m", tiny_model("f16"), "-np", 1, "--cache-ram", 0, under=("--profile", "invariant")) as client:
        alone = client.complete(shorter)
        client.complete(longer, cache_prompt=False)
        assert client.complete(shorter, n_cache_reuse=8) == alone


def test_invariant_holds_when_prompts_resume_from_checkpoints_of_a_sliding_window(server, tmp_path):
    """It takes many long prompts, so the layers stay on the CPU."""
    model = with_tokenizer(architectures.write_models(tmp_path, "gemma3")[0], tmp_path / "model.gguf")
    choices, settings = random.Random(0), ("-m", model, "-ngl", 0, "-c", 8192)
    texts = [choices.choices(range(4, 120), k=1300) for _ in range(3)]
    prompts = [choices.choice(texts)[: choices.randrange(3, 1300)] + [5] * choices.randrange(9) for _ in range(80)]
    with server(*settings, "-np", 1, "--swa-full", "--cache-ram", 0, under=("--profile", "invariant")) as client:
        alone = [client.complete(prompt, cache_prompt=False) for prompt in prompts]
    with server(*settings, "-lv", 4, under=("--profile", "invariant")) as client, ThreadPoolExecutor(6) as pool:
        assert list(pool.map(client.complete, prompts)) == alone
    assert "restored context checkpoint" in (tmp_path / "log").read_text()


@pytest.mark.parametrize("arguments", [(), ("--no-repack",), ("-ngl", 1), ("-ot", "ffn_up=ggml-gpu", "-ngl", 0)])
def test_weights_are_repacked_only_if_the_server_would(server, tiny_model, tmp_path, arguments):
    settings = "-m", tiny_model("q4_0"), "-c", 512, "--lora", files.write_lora(tmp_path / "lora.gguf")
    with server(*settings, *arguments[:1] * ("--no-repack" in arguments)) as client:
        expected = client.complete(PROMPT)
    with server(*settings, *arguments, under=()) as client:
        assert client.complete(PROMPT) == expected
    found = report(tmp_path)
    assert found["on_gpu"]["mul_mat"] and bool(found["on_host"]) == ("-ngl" in arguments)
    if found["on_host"]:
        assert re.search(
            rf"and the CPU [\d,]+: .*mul_mat {found['on_host']['mul_mat']:,}", (tmp_path / "log").read_text()
        )


@pytest.fixture
def look(tiny_model, tmp_path):
    """The arguments of a server that sees, and a function that shows it an image."""

    def complete(client):
        text = f"see {client.ask('props')['media_marker']} now"
        return client.complete({"prompt_string": text, "multimodal_data": [base64.b64encode(files.image()).decode()]})

    projector, lora = files.write_projector(tmp_path / "mmproj.gguf"), files.write_lora(tmp_path / "lora.gguf")
    return ("-m", tiny_model("f16"), "-c", 512, "--mmproj", projector, "--lora", lora), complete


def test_a_vision_model_through_libmtmd(server, look, tmp_path):
    settings, complete = look
    with server(*settings) as client:
        expected = complete(client)
    with server(*settings, under=()) as client:
        assert complete(client) == expected
    assert report(tmp_path)["on_gpu"]["im2col"] and not report(tmp_path)["on_host"]


def test_a_lora_and_a_projector_over_rpc(server, look, programs, tmp_path):
    (settings, complete), port = look, free_port()
    with server(*settings) as client:
        expected = complete(client)
    remote = rpc_server(programs, tmp_path / "rpc.log", port, "--threads", 2, "--report", tmp_path / "report")
    with remote, server(*settings, "--rpc", f"127.0.0.1:{port}", "-ngl", 99) as client:
        assert complete(client) == expected
    assert report(tmp_path)["on_gpu"]["im2col"] and report(tmp_path)["on_gpu"]["rope"]


def test_an_op_that_the_gpu_lacks_does_not_move_sampling_to_the_host(server, tmp_path):
    """A software adapter sorts only short rows. llama.cpp's own sampler would take other tokens from the same seed."""
    shape = synthetic.Shape(layers=1, width=256, hidden=256, heads=4, kv_heads=2, vocabulary=70000)
    settings = "-m", synthetic.write_model(tmp_path / "model.gguf", shape, "f16"), "-c", 512, "--backend-sampling"
    request = {"prompt": PROMPT, "n_predict": 8, "seed": 1, "temperature": 2, "return_tokens": True, "ignore_eos": True}
    with server(*settings) as client:
        expected = client.ask("completion", request)["tokens"]
    with server(*settings, under=()) as client:
        assert client.ask("completion", request)["tokens"] == expected
    assert report(tmp_path)["on_gpu"]["mul_mat"]
    assert (report(tmp_path)["on_gpu"] | report(tmp_path)["on_host"])["top_k"]
