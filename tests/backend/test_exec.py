"""llama.cpp's own programs under `ggml-gpu exec`."""

import json
import random
import re
import subprocess
import sys

import pytest

from ggml_gpu.bridge.ggml import installed
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.core.compare import compare
from ggml_gpu.cpu.profile import profile_named
from ggml_gpu.hosts.llama import libllama
from ggml_gpu.hosts.llama.model import Context, Model, Settings
from ggml_gpu.validate.logits import prompt_and_steps
from ggml_gpu.validate.stock import stock_model, stock_settings
from tests.backend.programs import free_port, plain, rpc_server, run
from tools.conformance import operations

pytestmark = pytest.mark.usefixtures("device")  # so that the programs find the adapter checked


def bench(programs, model):
    return "--", programs / "llama-bench", "-m", model, *["-p", "5", "-n", "2", "-r", "1", "-t", "2", "-o", "json"]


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


@pytest.fixture
def checked_with(programs, tiny_model, tmp_path):
    """Runs `--check` with a fault, as code that the embedded Python reads when it starts.

    The adapter has already been checked, so nothing else notices.
    """

    def check(fault):
        (tmp_path / "sitecustomize.py").write_text(fault)
        return run("--check", *bench(programs, tiny_model()), PYTHONPATH=str(tmp_path))

    return check


def test_check_finds_a_planted_fault(checked_with):
    done = checked_with(
        "from ggml_gpu.runtime import shaders\n"
        "source = shaders.source\n"
        "shaders.source = lambda *a: source(*a).replace('exact_mul(x.y, turn.y)', 'exact_mul(x.y, turn.x)')\n"
    )
    assert done.returncode == 1
    assert "difference: 'Qcur-0' = rope(" in done.stderr


def test_check_finds_a_fault_in_a_fused_kernel(checked_with):
    done = checked_with(
        "from ggml_gpu.ops.matmul.blocks import BlockProducts\n"
        "plan = BlockProducts.plan\n"
        "BlockProducts.plan = lambda self, prologue=None, addend=None: plan(self, prologue, None)\n"
    )
    assert done.returncode == 1 and re.search(r"difference: fused with .* = add\(", done.stderr), done.stderr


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
    assert sum(result.cases.values()) == 40 <= sum(result.nodes.values())  # which only the GPU's are among


@pytest.mark.parametrize("options", [("--profile", "avx2", "--threads", 3), ("--profile", "invariant")])
def test_two_rpc_servers_give_the_profiles_logits(programs, tiny_model, tmp_path, options):
    path, script, settings = tiny_model("q4_k_m"), prompt_and_steps(255, 3, every=False), Settings(threads=3)
    profile = profile_named(options[1])
    with stock_model(path, profile, settings) as model, Context(model, stock_settings(profile, settings)) as context:
        expected = list(script(context))

    def server(port):
        return rpc_server(programs, tmp_path / f"{port}.log", port, *options, "--report", tmp_path / f"{port}.json")

    ports = [free_port(), free_port()]
    add_server = Library(programs / "libggml-rpc.so").function("ggml_backend_rpc_add_server", "void *(*)(const char *)")
    with server(ports[0]), server(ports[1]):
        lib = libllama.library().declared
        devices = [lib.ggml_backend_reg_dev_get(add_server(f"127.0.0.1:{port}".encode()), 0) for port in ports]
        with Model(path, devices) as model, Context(model, settings) as context:
            assert [compare(*pair).differing for pair in zip(expected, script(context), strict=True)] == [0] * 4
    assert all(json.loads((tmp_path / f"{port}.json").read_text())["on_gpu"]["mul_mat"] for port in ports)


def test_an_rpc_server_does_not_start_without_the_clients_threads(programs):
    done = run("--", programs / "ggml-rpc-server", "--port", free_port())
    assert done.returncode == 2 and "give exec their --threads" in done.stderr and "Starting RPC" not in done.stdout


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text").write_text(
        "The keeper counted the steps, trimmed the wick, and wrote the wind in his log. " * 2
    )
    return "-f", tmp_path / "text", "-c", 64, "-b", 64, "-t", 2


@pytest.mark.parametrize("mix", ["q8_0", "q4_k_m"])
def test_llama_imatrix_writes_the_cpus_file(programs, tiny_model, text, tmp_path, mix):
    command = programs / "llama-imatrix", "-m", tiny_model(mix), *text, "--process-output", "-o"
    assert plain(*command, tmp_path / "cpu.gguf").returncode == 0
    done = run("--report", tmp_path / "report", "--", *command, tmp_path / "gpu.gguf")
    assert (tmp_path / "gpu.gguf").read_bytes() == (tmp_path / "cpu.gguf").read_bytes()
    assert done.returncode == 0 and json.loads((tmp_path / "report").read_text())["on_gpu"]["mul_mat"] >= 30


# llama.cpp prints from a thread that it does not wait for, so on a busy machine its programs lose their last lines.
DRAIN_LOG = """
    __attribute__((weak)) void *main_log(void) asm("_Z15common_log_mainv");
    __attribute__((weak)) void pause_log(void *) asm("_Z16common_log_pauseP10common_log");
    __attribute__((destructor)) static void drain(void) { if (main_log) pause_log(main_log()); }"""


def test_llama_perplexity_prints_the_cpus_figures(programs, tiny_model, text, tmp_path):
    command = programs / "llama-perplexity", "-m", tiny_model("q4_k_m"), *text, "--save-all-logits"
    drain = compiled(tmp_path / "drain.so", DRAIN_LOG, "-shared")

    def figures(start, name):
        done = start(*command, tmp_path / name, LD_PRELOAD=str(drain))
        return re.findall(r"\[\d+\][\d.]+|PPL = .*", done.stdout + done.stderr), (tmp_path / name).read_bytes(), done

    *expected, _ = figures(plain, "cpu")
    *got, done = figures(run, "gpu")
    assert len(expected[0]) >= 3 and got == expected
    assert re.search(r"the GPU computed [\d,]{2,} nodes, and the CPU \d+: get_rows \d+ to look up", done.stderr)


OTHER_GGML = 'const char *ggml_version(void) { return "0.9.4"; } void ggml_backend_sched_new(void) {}'
HIDDEN_GGML = """#include <stdio.h>
    const char *complaint = "not enough space in the context's memory pool (needed %zu)";
    void load() { fopen("model.gguf", "rb"); }"""


def compiled(path, source, *options):
    subprocess.run(
        ["cc", "-fPIC", "-w", "-xc", "-", "-o", path, "-xnone", *options], input=source, text=True, check=True
    )
    return path


def answering(folder, call, *options, source=""):
    """A program that makes one call, and then answers."""
    source += f"""#include <stdio.h>
        void {call}(); int main(void) {{ {call}(0, 0, 0, 0, 0, 0); puts("an answer"); return 0; }}"""
    return compiled(folder / "program", source, *options, f"-Wl,-rpath,{folder}")


def assert_stopped(done, *causes):
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert all(cause in done.stderr for cause in causes) and len(done.stderr.splitlines()) == 1, done.stderr


def test_a_program_with_another_ggml_is_stopped_as_it_starts(tmp_path):
    program = answering(tmp_path, "ggml_version", compiled(tmp_path / "libggml.so", OTHER_GGML, "-shared"))
    assert_stopped(run("--", "sh", "-c", f"exec {program}"), "libggml.so has ggml 0.9.4", "pip install")


@pytest.mark.parametrize(("options", "start"), [(["-static"], []), ([], ["env"])])
def test_a_program_with_ggml_built_in_is_stopped_as_it_starts(tmp_path, options, start):
    program = answering(tmp_path, "load", *options, source=HIDDEN_GGML + "\n")
    assert_stopped(run("--", *start, program), "has a copy of ggml built into it", "pip install")


@pytest.mark.parametrize(
    ("name", "source", "cause"),
    [
        ("libggml.so", OTHER_GGML + "void load() { ggml_backend_sched_new(); }", "0.9.4"),
        ("libx.so", HIDDEN_GGML, "built"),
    ],
    ids=["another", "built in"],
)
def test_a_ggml_that_python_loads_later_is_stopped_before_it_works(tmp_path, name, source, cause):
    library = compiled(tmp_path / name, source, "-shared")
    code = f"import ctypes; ctypes.CDLL({str(library)!r}).load(); print('an answer')"
    assert_stopped(run("--", sys.executable, "-c", code), str(library), cause)


def test_a_program_that_computes_without_asking_for_devices_is_stopped(tmp_path):
    folder = installed.library_path().parent
    program = answering(tmp_path, "ggml_backend_graph_compute", folder / "libggml-base.so", f"-Wl,-rpath,{folder}")
    assert_stopped(run("--", program), "never asks it for its devices")


@pytest.mark.parametrize("start", ["", "import ggml_gpu; ggml_gpu.register()"])
def test_a_python_program_just_works(tiny_model, tmp_path, start):
    code = f"""if True:
        import llama_cpp
        model = llama_cpp.Llama({str(tiny_model("q4_k_m"))!r}, n_gpu_layers=-1, logits_all=True, verbose=False)
        model.eval([5, 6, 7])
        print(model.scores[:3].view("u4").tolist())"""
    done = run("--report", tmp_path / "report", "--", sys.executable, "-c", f"{start}\n{code}")
    assert (done.returncode, done.stdout) == (0, plain(sys.executable, "-c", code).stdout), done.stderr
    assert json.loads((tmp_path / "report").read_text())["on_gpu"]["mul_mat"] >= 15
