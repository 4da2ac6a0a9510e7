"""Fixtures for all the tests. Without an adapter they fail. Only a build that this CPU cannot run is skipped."""

import copy
import functools
import logging
import subprocess
import sys
import weakref
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pytest

import ggml_gpu as gg
from ggml_gpu.api.executor import Executor
from ggml_gpu.backend import registration
from ggml_gpu.bench import synthetic
from ggml_gpu.cases.cpus import local_cpus, on_cpu, stock_cpu
from ggml_gpu.cases.recorded import recorded_digest
from ggml_gpu.cli.app import main
from ggml_gpu.core.compare import compare, digest
from ggml_gpu.ops.matmul.floats import Chains
from ggml_gpu.runtime.adapters import choose_adapter
from ggml_gpu.runtime.gpu import open_gpu
from ggml_gpu.runtime.probe import probe

_MARKED = {
    "shaders": ("ops", "shaders"),
    "cpu": ("backend", "cases", "cli/test_check.py", "cli/test_doctor.py", "cli/test_run.py", "cli/test_verify.py"),
}


def pytest_itemcollected(item):
    for marker, places in _MARKED.items():
        if any(item.path.is_relative_to(Path(__file__).parent / place) for place in places):
            item.add_marker(marker)


@pytest.fixture(scope="session")
def device():
    return gg.Device()


@pytest.fixture(scope="session")
def gpu():
    return open_gpu(choose_adapter())


@pytest.fixture(scope="session")
def arithmetic(gpu):
    """The probe's choice. A Device would hide a wrong kernel by dropping to the integer form."""
    return probe(gpu).arithmetic


@pytest.fixture(scope="session")
def executor(gpu, arithmetic):
    return Executor(gpu, arithmetic, "avx2", 4, True)


@pytest.fixture(scope="session")
def discrete_gpu(gpu):
    """The adapter, with the kernels that an NVIDIA GPU gets."""
    discrete = copy.copy(gpu)
    discrete.adapter = replace(gpu.adapter, kind="DiscreteGPU", vendor="NVIDIA")
    return discrete


@pytest.fixture
def new_backends(device, monkeypatch):
    """The test's backends have no plans from earlier tests, and leave none to later ones."""
    monkeypatch.setattr(registration, "_backends", {})


@pytest.fixture(scope="session")
def small_executor(gpu, arithmetic):
    """Makes an executor whose adapter has tiny limits, so that small tensors take the paths of huge ones."""

    def make(binding_size=4096, buffer_size=16384, profile="avx2", threads=4, repack=True):
        def get(dispatch, *rest):
            for name, view in dispatch.views.items():
                assert view.extent <= binding_size, f"{dispatch.shader} binds {view.extent} bytes as {name}"
            return gpu.pipelines.get(dispatch, *rest)

        small = copy.copy(gpu)  # which shares the compiled shaders
        small.binding_size, small.buffer_size = binding_size, buffer_size
        small.pipelines = SimpleNamespace(get=get, layout=gpu.pipelines.layout)
        small._buffers, small._scratch = weakref.WeakKeyDictionary(), weakref.WeakValueDictionary()
        return Executor(small, arithmetic, profile, threads, repack)

    return make


@pytest.fixture(scope="session")
def assert_exact(gpu, arithmetic):
    """Asserts that a case gives the real ggml's bits.

    Where no build here has the traits that it reaches, its recorded digest stands in. A case that has none is run
    under the profile of the nearest build.
    """

    def check(case, gpu=gpu, arithmetic=arithmetic):
        got = case.on_gpu(Executor(gpu, arithmetic))
        try:
            comparison = compare(on_cpu(case), got)
        except gg.OracleError:
            if not recorded_digest(case):
                *_, nearest = local_cpus(case.setup.profile)
                return check(replace(case, profile=nearest.set_for(case.setup.profile).name), gpu, arithmetic)
            assert digest(got) == recorded_digest(case), case.name
        else:
            assert not comparison.differing, f"{case.name}: {comparison.differing} differ, first {comparison.first}"
        return got

    return check


@pytest.fixture
def reordered_sums(monkeypatch):
    """Makes the kernels add the lanes of a dot product in another order than the CPU does."""

    def reordered(order, *rest, of=Chains.of):
        return of(replace(order, tree=order.tree[::-1]) if hasattr(order, "tree") else order, *rest)

    monkeypatch.setattr(Chains, "of", staticmethod(reordered))


@pytest.fixture(scope="session")
def built_profile():
    """Gives the profile that a variant of ggml has when this machine builds it."""
    return lambda variant="avx2": stock_cpu(variant).profile.name


@pytest.fixture(scope="session")
def other_libm(tmp_path_factory):
    """Gives the environment of a process whose libm has another version of one function. Its log1pf crashes.

    With "numa" ggml finds several nodes, and with "flush" the processor flushes subnormals.
    """
    sources = {
        "expf": "float expf(float x) { return exp(x) * (1 + 1e-7); }",
        "erff": "float erff(float x) { return erf(x) * (1 - 1e-7); }",
        "log1pf": "float log1pf(float x) { __builtin_trap(); }",
        "numa": "_Bool ggml_is_numa(void) { return 1; }",
        "flush": "__attribute__((constructor)) void flush(void) { __builtin_ia32_ldmxcsr(0x9fc0); }",
        "sincosf": "void sincosf(float x, float *s, float *c) { *s = sin(x), *c = cos(x); }",
    }

    @functools.cache
    def make(name):
        library = tmp_path_factory.mktemp("libm") / f"{name}.so"
        command = ["cc", "-shared", "-fPIC", "-fno-builtin", "-include", "math.h", "-xc", "-", "-o", library, "-lm"]
        subprocess.run(command, input=sources[name], text=True, check=True)
        return {"LD_PRELOAD": str(library)}

    return make


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Gives the path of a two-layer Llama in one of synthetic.MIXES."""
    folder = tmp_path_factory.mktemp("models")

    @functools.cache
    def write(mix="q8_0"):
        # Activations in Q8_0 lose their last bits, so the mixes that have no others get a way round them.
        halves = ("blk.1.attn_output", "output") if mix in ("q8_0", "q4_0") else ()
        return synthetic.write_model(folder / f"{mix}.gguf", synthetic.TINY, mix, halves)

    return write


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capfd):
    """Runs `ggml-gpu` in this process."""
    log = logging.getLogger("ggml_gpu")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ggml-gpu", *map(str, arguments)])
        monkeypatch.setattr(log, "handlers", [])
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Finished(stop.value.code or 0, *capfd.readouterr())

    return run
