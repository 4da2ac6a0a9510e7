"""`register` under llama_cpp, and how each kind of failure ends."""

import re
import subprocess

import pytest

from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.core.errors import UnsupportedError
from tests.backend import files

LACK = "from ggml_gpu.ops.base import OPS; del OPS[{!r}]\n"


def test_llama_cpp_runs_here_with_its_own_logits(python):
    done = python("""
        expected = logits(load(0))
        backend = gg.register()
        assert (logits(load()) == expected).all()
        print(backend.profile, backend.on_gpu["mul_mat"] >= 30)
        gg.register(), gg.register(repack=False)
        assert (logits(load()) != expected).any()
    """)
    assert done.returncode == 0, done.stderr
    profile, worked = done.stdout.split()
    assert worked == "True" and f"plays profile {profile}, which is this machine's CPU" in done.stderr


def test_an_op_that_no_trait_describes_goes_to_the_cpu_and_the_user_is_told(python, other_libm):
    done = python(
        """
        expected = logits(load(0))
        backend = gg.register()
        assert (logits(load()) == expected).all()
        print(backend.profile, backend.on_gpu["rope"], backend.on_host["rope"], backend.on_gpu["mul_mat"] >= 30)
        """,
        **other_libm("sincosf"),
    )
    assert done.returncode == 0, done.stderr
    profile, *counts = done.stdout.split()
    assert "+cpu-rope" in profile and counts == ["0", "8", "True"]
    assert re.search(r"the CPU computes 4 of a graph's \d+ nodes: rope 4", done.stderr)


def test_a_cpu_whose_attention_no_trait_describes_is_refused_until_a_profile_is_pinned(python, other_libm):
    done = python(
        """
        for refused in (gg.register, lambda: gg.Device("native")):
            try:
                refused()
            except gg.UnsupportedError as error:
                print(error)
        backend = gg.register("avx2")
        logits(load())
        assert backend.on_gpu["mul_mat"] and not backend.on_host
        """,
        **other_libm("expf"),
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("computes flash_attn_ext") == done.stdout.count('profile="avx2"') == 2
    assert "will not equal this machine's CPU (no trait describes" in done.stderr


def test_tiled_products_that_the_environment_turns_off_are_followed(python):
    done = python(
        """
        def long(model):
            model.eval(range(5, 14))
            return model.scores[:9].view(np.uint32).copy()
        expected = long(load(0))
        print(gg.register().profile)
        assert (long(load()) == expected).all()
        gg.register(gg.register().profile.replace("+no-tiled", ""))
        assert (long(load()) != expected).any()
        """,
        GGML_CPU_TILED_MM="0",
    )
    assert done.returncode == 0 and "+no-tiled" in done.stdout, done.stderr


@pytest.mark.parametrize("op", ["rope", "flash_attn_ext", "set_rows"])
def test_an_op_that_we_lack_falls_back_on_the_profiles_cpu(python, op):
    done = python(f"""
        expected = logits(load(0, flash_attn=True))
        backend = gg.register()
        {LACK.format(op)}
        assert (logits(load(flash_attn=True)) == expected).all()
        print(backend.on_gpu[{op!r}], bool(backend.on_host[{op!r}]), bool(backend.on_gpu))
    """)
    assert done.stdout.split() == ["0", "True", "True"], done.stderr


def test_an_op_that_we_lack_is_named_if_the_cpu_is_not_the_profile(python):
    done = python(f"""
        gg.register("avx2+no-tinyblas")
        {LACK.format("rope")}
        logits(load())
    """)
    assert done.returncode == 1 and "llama_decode returned -3" in done.stderr
    assert (
        "rope is not implemented" in done.stderr
        and "would not give the bits of profile avx2+no-tinyblas" in done.stderr
    )


def test_a_failed_write_fails_the_next_graph_and_no_later_model(python):
    done = python("""
        expected = logits(load(0))
        queue = gg.register().queue
        model = load()
        queue.write = lambda *arguments: 1 / 0
        try:
            logits(model)
        except RuntimeError as error:
            print(error)
        del queue.write
        model.close()
        assert (logits(load()) == expected).all()
    """)
    assert (done.returncode, done.stdout.strip()) == (0, "llama_decode returned -3"), done.stderr
    assert "ZeroDivisionError" in done.stderr


def test_a_failed_read_ends_the_program(python):
    done = python("""
        gg.register().queue.read = lambda *arguments: 1 / 0
        print(logits(load()))
    """)
    assert (done.returncode, done.stdout) == (2, "")
    assert "ZeroDivisionError" in done.stderr and "Traceback" not in done.stderr


def test_out_of_memory_fails_the_load(python):
    done = python("""
        gpu = gg.register().executor.gpu
        create = gpu.device.create_buffer
        def refuse(**arguments):
            import wgpu
            raise wgpu.GPUOutOfMemoryError("Not enough memory left")
        gpu.device.create_buffer = refuse
        try:
            load(verbose=True)  # or llama_cpp hides stderr
        except ValueError as error:
            print(error)
        gpu.device.create_buffer = create
        logits(load())
    """)
    assert done.returncode == 0 and "Failed to load model" in done.stdout
    assert "out of GPU memory" in done.stderr


def test_a_lost_device_fails_the_graph(python):
    done = python("""
        from ggml_gpu.runtime import native
        gpu = gg.register().executor.gpu
        model = load()
        for _ in range(3):
            logits(model)
        native.lib.wgpuDeviceDestroy(gpu.device._internal)
        print(logits(model))
    """)
    assert done.returncode in (1, 2) and not done.stdout, done.stderr
    assert "ggml-gpu: error: the GPU" in done.stderr and "panicked" not in done.stderr


@pytest.mark.parametrize("during", ["write", "compute", "read"])
def test_ctrl_c_reaches_the_program_and_damages_nothing(python, during):
    done = python(f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
        expected = logits(load(0))
        queue = gg.register().queue
        model = load()
        def interrupted(*arguments):
            del queue.{during}
            signal.raise_signal(signal.SIGINT)
            queue.{during}(*arguments)
        queue.{during} = interrupted
        try:
            logits(model)
        except KeyboardInterrupt:
            print("interrupted")
        assert (logits(model) == expected).all()
    """)
    assert (done.returncode, done.stdout.strip()) == (0, "interrupted"), done.stderr
    assert "error" not in done.stderr


def test_another_ggml_is_refused_by_name(tmp_path):
    (tmp_path / "old.c").write_text('const char *ggml_version(void) { return "0.9.4"; }')
    subprocess.run(["cc", "-shared", "-fPIC", tmp_path / "old.c", "-o", tmp_path / "libold.so"], check=True)
    with pytest.raises(UnsupportedError, match=r"has ggml 0\.9\.4; ggml_gpu works with ggml 1\.0\.0"):
        Library(tmp_path / "libold.so")


LONG = """
    def long(model):
        model.eval([5 + at % 300 for at in range(257)]), model.eval([8])
        return model.scores[256:258].view(np.uint32).copy()
    settings = dict(n_threads=5, n_threads_batch=5, flash_attn=True)
"""


@pytest.mark.parametrize("setting", ["OMP_THREAD_LIMIT=2", "OMP_MAX_ACTIVE_LEVELS=0"])
def test_the_threads_that_openmp_grants_are_played(python, setting):
    code = f"""{LONG}
    expected = long(load(0, **settings))
    backend = gg.register()
    assert (long(load(**settings)) == expected).all() and backend.on_gpu["flash_attn_ext"]
    gg.register(threads=5)
    pinned = long(load(**settings))
    assert (pinned != expected).any() and (long(load(1, **settings)) == pinned).all()
    """
    done = python(code, **dict([setting.split("=")]))
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["OMP_DYNAMIC", "GGML_CPU_TILED_MM_FORCE"])
def test_a_variable_that_cannot_be_followed_is_named(python, name):
    done = python("gg.register()", **{name: "true" if name == "OMP_DYNAMIC" else "1"})
    assert done.returncode == 1 and re.search(f"UnsupportedError: .*{name}", done.stderr), done.stderr


def test_each_model_is_repacked_as_it_asks(python, tmp_path):
    done = python(f"""
        plain = llama_cpp.llama_cpp.llama_model_default_params
        def unpacked(layers):
            def params():
                (made := plain()).use_extra_bufts = False
                return made
            llama_cpp.llama_cpp.llama_model_default_params = params
            model = load(layers)
            llama_cpp.llama_cpp.llama_model_default_params = plain
            return model
        def all_three(layers):
            # A LoRA asks for the CPU's extra buffer types too, which must not count for the next model.
            models = load(layers), load(min(layers, 1), lora_path={str(files.write_lora(tmp_path / "lora"))!r})
            return [logits(model) for model in (*models, unpacked(layers))]
        expected = all_three(0)
        assert (expected[0] != expected[2]).any()
        backend = gg.register()
        assert np.array_equal(all_three(99), expected) and backend.on_gpu["mul_mat"] > 60
    """)
    assert done.returncode == 0, done.stderr


def test_the_layers_that_are_left_to_the_cpu_are_counted(python):
    done = python("gg.register(); logits(load(1))")
    assert re.search(r"the CPU computes \d+ of a graph's \d+ nodes: add 3, ", done.stderr), done.stderr
    assert re.search(r"the GPU computed \d+ nodes, and the CPU \d+: add 6, .*mul_mat 36, .*get_rows 2 to", done.stderr)


@pytest.mark.parametrize("cause", ["GLIBC_TUNABLES", "-ffast-math"])
def test_unusual_arithmetic_is_refused_and_a_pinned_profile_keeps_its_bits(python, other_libm, cause):
    environment = other_libm("flush") if cause == "-ffast-math" else {cause: "glibc.cpu.hwcaps=-FMA,-AVX2"}
    code = "gg.register('avx2'); print(logits(load(1)).tolist(), flush=True); gg.register()"
    done = python(code, **environment)
    assert re.search(f"UnsupportedError: .*{cause}", done.stderr), done.stderr
    assert done.stdout == python(code).stdout != ""


@pytest.mark.parametrize("options", ["", "check=True", "threads=8"])
def test_a_convolutions_batches_grow_with_threads_that_openmp_withholds(python, options):
    """The work buffer holds 784 of these patches for two threads, and all 785 for eight."""
    code = f"""
        from ggml_gpu.backend.registration import Options
        from ggml_gpu.cases.families.convolutions import SAME
        from ggml_gpu.cases.inputs import Inputs
        from ggml_gpu.core.compare import compare
        from ggml_gpu.hosts.llama.host import llama_backend
        from tools.conformance.on_backend import OnBackend
        def convolved(engine):
            inputs = Inputs("withheld")
            with engine as g:
                kernel, image = inputs.floats(4, 588, 3, 3, dtype="float16"), inputs.floats(588, 5, 157)
                return g.read(g.conv_2d_direct(g.tensor(kernel), g.tensor(image), *SAME))
        backend = llama_backend(Options({options}))
        two, eight = (convolved(backend.cpu.backend.oracle(threads, True)) for threads in (2, 8))
        assert compare(two, eight).differing
        assert not compare(eight, convolved(OnBackend(backend, 8, True))).differing and backend.on_gpu["conv_2d"]
    """
    done = python(code, OMP_THREAD_LIMIT="2")
    assert done.returncode == 0 and "difference" not in done.stderr, done.stderr


def test_attention_is_dealt_to_threads_as_on_several_numa_nodes(python, other_libm):
    code = """
        from dataclasses import replace
        from ggml_gpu.cases.families.attention import _TILED
        from ggml_gpu.core.compare import compare, digest
        from tools.conformance.on_backend import OnBackend
        case, backend = replace(_TILED, queries=140, only="v").case("special", threads=3), gg.register()
        with OnBackend(backend, 3, True) as ours, backend.cpu.backend.oracle(3, True) as cpu:
            expected = cpu.read(case.graph(cpu))
            assert not compare(expected, ours.read(case.graph(ours))).differing and backend.on_gpu
        print(digest(expected))
    """
    plain, numa = python(code), python(code, **other_libm("numa"))
    assert plain.stdout and numa.stdout and plain.stdout != numa.stdout, numa.stderr
