"""A dispatch tells the truth about its shader."""

import re

import numpy as np

import ggml_gpu as gg
from ggml_gpu.api.executor import Executor
from ggml_gpu.cases.catalog import families
from ggml_gpu.core.tensor import graph_of
from ggml_gpu.runtime import shaders
from ggml_gpu.runtime.pipelines import Pipelines
from tests.graphs import dispatches


def stored(source):
    """The bindings that the code reachable from `main` assigns to."""
    source = re.sub(r"//.*", "", source)
    bodies = {text.partition("(")[0]: text for text in re.split(r"\bfn ", source)[1:]}
    reached, waiting = set(), ["main"]
    while waiting:
        reached.add(name := waiting.pop())
        waiting += (set(re.findall(r"(\w+)\(", bodies[name])) & bodies.keys()) - reached
    code = "".join(bodies[name] for name in reached)
    names = re.findall(r"var<storage, read_write> (\w+)", source)
    assigning = r"(^|[{{;])\s*{0}\[.*\](\.\w+)? [-+|&]?= |atomic(?!Load)\w+\(&{0}\["
    return {name for name in names if re.search(assigning.format(name), code, re.MULTILINE)}


def test_each_kernel_writes_just_what_its_dispatch_says(discrete_gpu, arithmetic):
    executor, seen = Executor(discrete_gpu, arithmetic), set()
    for case in (case for cases in families().values() for case in cases[:: -(-len(cases) // 40)]):
        result = case.gpu_graph(executor)
        for dispatch in dispatches(graph_of(result.work.pending()), result.device.target):
            if (kind := (dispatch.shader, *dispatch.views)) not in seen:
                seen.add(kind)
                assert set() < stored(shaders.source(dispatch, arithmetic)) <= set(dispatch.writes), kind
    assert len({shader for shader, *_ in seen}) > 50


def test_a_rendered_shader_can_be_printed(executor, monkeypatch, capsys):
    norm = gg.rms_norm(executor.tensor(np.ones(8, "f4")), 0.1)
    monkeypatch.setenv("GGML_GPU_PRINT_SHADER", "rms_norm")
    for dispatch in dispatches(graph_of(gg.neg(norm).work.pending()), executor.target):
        Pipelines(executor.gpu.device).get(dispatch, executor.arithmetic)
    printed = capsys.readouterr().err
    assert printed.startswith("// Variant(shader='ops/rms_norm'") and printed.count("fn main(") == 1
    assert "{{" not in printed and "{%" not in printed
