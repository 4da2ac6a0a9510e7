"""Fixtures for all the tests. Without an adapter they fail; nothing is skipped."""

import copy
import functools
import logging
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
from ggml_gpu.bridge.ggml import builds
from ggml_gpu.cases.catalog import recorded_digests
from ggml_gpu.cli.app import main
from ggml_gpu.core.compare import compare, digest
from ggml_gpu.cpu.profile import AVX2, PROFILES
from ggml_gpu.runtime.adapters import choose_adapter
from ggml_gpu.runtime.gpu import open_gpu
from ggml_gpu.runtime.probe import probe

_SHADER_FOLDERS = {Path(__file__).with_name(name) for name in ("ops", "shaders")}


def pytest_itemcollected(item):
    if _SHADER_FOLDERS & set(item.path.parents):
        item.add_marker("shaders")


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
    """Asserts that a case gives the real ggml's bits. Digests stand in only for a profile that this CPU cannot run."""

    def check(case, gpu=gpu, arithmetic=arithmetic):
        got = case.on_gpu(Executor(gpu, arithmetic))
        if builds.runs_here(case.profile):
            comparison = compare(case.on_cpu(), got)
            assert not comparison.differing, f"{case.name}: {comparison.differing} differ, first {comparison.first}"
        else:
            assert digest(got) == recorded_digests()[case.name], case.name
        return got

    return check


@pytest.fixture
def reordered_sums(monkeypatch):
    """Makes the kernels add the lanes of avx2's dot products in another order than the CPU does."""
    dot = {type: replace(order, tree=order.tree[::-1]) for type, order in AVX2.dot.items()}
    monkeypatch.setitem(PROFILES, "avx2", replace(AVX2, dot=dot))


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Gives the path of a two-layer Llama in one of synthetic.MIXES."""
    folder = tmp_path_factory.mktemp("models")
    return functools.cache(lambda mix="q8_0": synthetic.write_model(folder / f"{mix}.gguf", synthetic.TINY, mix))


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
