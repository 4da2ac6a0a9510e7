"""llama.cpp's own programs under `ggml-gpu exec`."""

import json
import os
import random
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.core.compare import compare
from ggml_gpu.cpu.profile import AVX2
from ggml_gpu.hosts.llama import libllama
from ggml_gpu.hosts.llama.model import Context, Model, Settings
from ggml_gpu.validate.logits import prompt_and_steps
from ggml_gpu.validate.stock import stock_model
from tools.conformance import operations

EXEC = [sys.executable, "-m", "ggml_gpu", "exec"]

pytestmark = pytest.mark.usefixtures("device")  # so that the programs find the adapter checked


def run(*arguments, **environment):
    command = [*EXEC, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=900)


def bench(programs, model):
    return "--", programs / "llama-bench", "-m", model, *["-p", "5", "-n", "2", "-r", "1", "-t", "2", "-o", "json"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving(log, ready, *arguments):
    with log.open("w") as file, subprocess.Popen([*EXEC, *map(str, arguments)], stdout=file, stderr=file) as server:
        try:
            while True:
                assert server.poll() is None, log.read_text()
                with suppress(OSError):
                    ready().close()
                    break
                time.sleep(0.1)
            yield server
        finally:
            server.terminate()


def test_llama_bench_runs_here_and_every_node_is_confirmed(programs, tiny_model, tmp_path):
    done = run("--check", "--report", tmp_path / "report", *bench(programs, tiny_model("q4_k_m")))
    assert done.returncode == 0, done.stderr
    assert all("ggml-gpu" in test["backends"] for test in json.loads(done.stdout))
    assert ", which is this machine's CPU" in done.stderr
    report = json.loads((tmp_path / "report").read_text())
    assert report["checked"]["mul_mat"] >= 45 and not report["on_host"] and not report["differences"]


def test_a_pinned_profile_gets_the_cpu_backend_that_the_program_ships(programs, tiny_model, built_profile):
    done = run("--profile", built_profile(), "--check", *bench(programs, tiny_model()))
    assert done.returncode == 0 and f"plays profile {built_profile()}, which is this machine's CPU" in done.stderr


def test_check_names_the_trait_that_keeps_the_cpu_from_repeating_a_node(programs, tiny_model):
    done = run("--profile", "avx2+no-tiled", "--check", *bench(programs, tiny_model("q4_k_m")), "-p", 9)
    assert done.returncode == 2 and "it differs in tiled products (tiled, not no-tiled)" in done.stderr


def test_a_cpu_whose_attention_no_trait_describes_stops_the_program(programs, tiny_model, other_libm):
    done = run(*bench(programs, tiny_model()), **other_libm("expf"))
    assert (done.returncode, done.stdout) == (2, "")
    assert "computes flash_attn_ext" in done.stderr and "--profile avx2" in done.stderr


def test_check_finds_a_planted_fault(programs, tiny_model, tmp_path):
    # The embedded Python reads this as it starts. The adapter has already been checked, so nothing else notices.
    (tmp_path / "sitecustomize.py").write_text(
        "from ggml_gpu.runtime import shaders\n"
        "source = shaders.source\n"
        "shaders.source = lambda *a: source(*a).replace('exact_mul(x.y, turn.y)', 'exact_mul(x.y, turn.x)')\n"
    )
    done = run("--check", *bench(programs, tiny_model()), PYTHONPATH=str(tmp_path))
    assert done.returncode == 1
    assert "difference: 'Qcur-0' = rope(" in done.stderr


def test_a_program_that_never_loads_the_plug_in_is_an_error():
    done = run("--", "true")
    assert done.returncode == 2 and "never loaded the plug-in" in done.stderr


def test_a_missing_program_and_a_bad_setting_are_named():
    assert "there is no program 'no-such'" in run("no-such").stderr
    assert "unknown profile 'neon'" in run("--profile", "neon", "true").stderr


def test_a_plug_in_that_fails_stops_the_program(programs, tiny_model):
    done = run("--adapter", "no such adapter", *bench(programs, tiny_model()))
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.count("no adapter matches") == 1 and "Traceback" not in done.stderr


def test_a_seeded_sample_of_test_backend_ops(built_profile):
    def small(case):
        numbers = "".join(char if char.isdigit() else " " for char in case.params).split()
        return sum(int(number) > 200 for number in numbers) < 2 and all(int(number) < 3000 for number in numbers)

    profile = built_profile()
    cases = random.Random(0).sample([case for case in operations.listed(profile) if case.claimed and small(case)], 40)
    result = operations.check(profile, cases)
    assert not result.failures
    assert sum(result.cases.values()) == 40 <= sum(result.nodes.values()) + sum(result.on_host.values())


def test_two_rpc_servers_give_the_profiles_logits(programs, tiny_model, tmp_path):
    path, script, settings = tiny_model("q4_k_m"), prompt_and_steps(255, 3, every=False), Settings(threads=3)
    with stock_model(path, AVX2, settings) as model, Context(model, settings) as context:
        expected = list(script(context))

    def server(port):
        options = ("--profile", "avx2", "--threads", 3, "--report", tmp_path / f"{port}.json")
        command = (programs / "ggml-rpc-server", "--port", port, "--threads", 1)
        return serving(
            tmp_path / f"{port}.log", lambda: socket.create_connection(("127.0.0.1", port)), *options, "--", *command
        )

    ports = [free_port(), free_port()]
    add_server = Library(programs / "libggml-rpc.so").function("ggml_backend_rpc_add_server", "void *(*)(const char *)")
    with server(ports[0]), server(ports[1]):
        lib = libllama.library().declared
        devices = [lib.ggml_backend_reg_dev_get(add_server(f"127.0.0.1:{port}".encode()), 0) for port in ports]
        with Model(path, devices) as model, Context(model, settings) as context:
            assert [compare(*pair).differing for pair in zip(expected, script(context), strict=True)] == [0] * 4
    assert all(json.loads((tmp_path / f"{port}.json").read_text())["computed"] for port in ports)


def test_invariant_gives_a_request_the_same_bits_among_seven_others(programs, tiny_model, tmp_path):
    port = free_port()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def complete(prompt):
        request = {"prompt": prompt, "n_predict": 6, "temperature": 0, "n_probs": 20, "ignore_eos": True}
        with opener.open(f"http://127.0.0.1:{port}/completion", json.dumps(request).encode()) as response:
            steps = json.load(response)["completion_probabilities"]
        return [(choice["id"], choice["logprob"]) for step in steps for choice in step["top_logprobs"]]

    command = (
        programs / "llama-server",
        "-m",
        tiny_model("q4_k_m"),
        "--port",
        port,
        *["-np", "8", "-c", "2048", "-t", "2"],
    )
    prompts = [list(range(260 + number, 280 + 5 * number)) for number in range(8)]
    log = tmp_path / "log"
    with serving(
        log, lambda: opener.open(f"http://127.0.0.1:{port}/health"), "--profile", "invariant", "--", *command
    ) as server:
        alone = complete(prompts[3])
        with ThreadPoolExecutor(8) as pool:
            together = list(pool.map(complete, prompts))
        server.send_signal(signal.SIGTERM)
        assert server.wait() == 0, log.read_text()
    assert len(alone) >= 40 and together[3] == alone
    assert "gave the GPU no work" not in log.read_text()
