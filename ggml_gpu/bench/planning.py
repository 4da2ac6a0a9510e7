"""Timing the host's work on a graph of a new shape, during which the GPU has nothing to do."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.backend.registration import Options
from ggml_gpu.backend.tables import Backend
from ggml_gpu.bench import synthetic
from ggml_gpu.core.compare import compare
from ggml_gpu.hosts.llama.host import llama_backend
from ggml_gpu.hosts.llama.model import Context, Model, Settings
from ggml_gpu.validate.stock import stock_model, stock_settings

NAME = "planning"
NEW_PROMPT, LONGER_CACHE = "a new length of prompt", "a cache that passes a multiple of 256"

# Planning depends on the count of layers and not on their width, so a software adapter can run this.
_SHAPE = replace(synthetic.TINY, layers=synthetic.LLAMA_8B.layers, hidden=synthetic.TINY.width)
_CACHE_STEP = 256  # llama.cpp pads its cache to a multiple of this
_PROMPTS = (17, 20, 23, 26, 31, 36, 41, 66, 69, 72, 79)  # on both sides of each of the CPU's choices of path
_CACHES = 4
CONTEXT = (_CACHES + 1) * _CACHE_STEP


@dataclass(frozen=True)
class PlanningTime:
    name: str
    differing: int | None  # None if the logits were not compared. If any differs, no time is given
    median_seconds: float | None = None
    worst_seconds: float | None = None


def new_shapes(
    context: Context, noting: Callable[[str], AbstractContextManager[object]]
) -> Iterator[NDArray[np.float32]]:
    """Decodes each new shape inside `noting`, and gives its logits."""
    lib, memory = context.lib, context.memory
    for length in _PROMPTS:
        lib.llama_memory_clear(memory, False)
        with noting(NEW_PROMPT):
            logits = context.decode([7] * length)
        yield logits
    for step in range(1, _CACHES + 1):
        context.decode([8] * (step * _CACHE_STEP - 2 - lib.llama_memory_seq_pos_max(memory, 0)))
        context.decode([9])
        with noting(LONGER_CACHE):
            logits = context.decode([10])
        yield logits


def time_new_shapes(backend: Backend, context: Context) -> tuple[list[PlanningTime], list[NDArray[np.float32]]]:
    """From the call of llama_decode until the plan is ready. A shape that compiles a kernel is left out."""
    times: dict[str, list[float]] = {NEW_PROMPT: [], LONGER_CACHE: []}
    pipelines = backend.executor.gpu.pipelines

    @contextmanager
    def noting(name: str) -> Iterator[None]:
        compiled, start = len(pipelines), time.perf_counter()
        yield
        if len(pipelines) == compiled:
            times[name].append(backend.planned_at - start)

    logits = list(new_shapes(context, noting))
    timed = [PlanningTime(name, None, statistics.median(some), max(some)) for name, some in times.items() if some]
    return timed, logits


def time_planning(options: Options, threads: int) -> list[PlanningTime]:
    """On a generated Llama of 32 narrow layers."""
    backend = llama_backend(options)
    profile, settings = backend.executor.target.profile, Settings(threads, CONTEXT, flash="on")
    with tempfile.TemporaryDirectory() as folder:
        path = synthetic.write_model(Path(folder, "model.gguf"), _SHAPE, "q4_k_m")
        with Model(path, backend) as model, Context(model, settings) as context:
            times, got = time_new_shapes(backend, context)
        with (
            stock_model(path, profile, settings) as model,
            Context(model, stock_settings(profile, settings)) as context,
        ):
            expected = list(new_shapes(context, nullcontext))
    differing = sum(compare(*pair).differing for pair in zip(expected, got, strict=True))
    return [PlanningTime(one.name, differing) if differing else replace(one, differing=0) for one in times]
