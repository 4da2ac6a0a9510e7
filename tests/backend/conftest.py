import os
import subprocess
import sys
import textwrap

import pytest

from ggml_gpu.api.executor import Executor
from ggml_gpu.backend.registration import Options
from ggml_gpu.bridge.ggml import builds
from ggml_gpu.hosts.llama.host import llama_backend
from tools.build_oracles import LLAMA_CPP_TARGETS


@pytest.fixture(scope="session")
def programs():
    """The folder of llama.cpp's own programs, built with loadable backends."""
    return builds.llama_cpp(*LLAMA_CPP_TARGETS)


@pytest.fixture
def python(device, tiny_model):
    """Runs a program in a process of its own, with llama_cpp, gg, and `load(layers)` for a tiny model."""
    start = f"""
        import llama_cpp, numpy as np, ggml_gpu as gg
        def load(layers=-1, **options):
            options = dict(n_gpu_layers=layers, n_threads=2, logits_all=True, verbose=False) | options
            return llama_cpp.Llama({str(tiny_model("q4_k_m"))!r}, **options)
        def logits(model):
            model.reset(), model.eval([5, 6, 7]), model.eval([8])
            return model.scores[:4].view(np.uint32).copy()
    """

    def run(code, **environment):
        program = textwrap.dedent(start) + textwrap.dedent(code)
        command = [sys.executable, "-c", program]
        return subprocess.run(command, capture_output=True, text=True, timeout=600, env=os.environ | environment)

    return run


@pytest.fixture
def discrete_backend(new_backends, discrete_gpu, monkeypatch):
    """The backend of Options("avx2"), with the kernels that an NVIDIA GPU gets."""
    backend = llama_backend(Options("avx2"))
    discrete = Executor(discrete_gpu, backend.executor.arithmetic).target
    monkeypatch.setattr(backend.executor, "target", discrete)
    return backend
