"""Timing whole models through libllama, as llama-bench does: pp512, a prompt, and tg128, generating."""

import json
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ggml_gpu.backend.registration import Options
from ggml_gpu.backend.tables import Backend
from ggml_gpu.bench import planning
from ggml_gpu.bench.planning import PlanningTime
from ggml_gpu.bridge.ggml.abi import ffi
from ggml_gpu.bridge.gguf.header import read_header
from ggml_gpu.core.compare import compare
from ggml_gpu.core.dispatch import Dispatch
from ggml_gpu.core.errors import ArgumentError, DeviceError
from ggml_gpu.cpu.orders import SUBBLOCK
from ggml_gpu.hosts.llama.host import llama_backend
from ggml_gpu.hosts.llama.model import Context, Model, Settings
from ggml_gpu.ops.elementwise.formulas import Applying, Formula
from ggml_gpu.ops.matmul.activations import Quantizer
from ggml_gpu.ops.matmul.blocks import BlockKernel
from ggml_gpu.runtime.gpu import Gpu
from ggml_gpu.runtime.stopwatch import Stopwatch
from ggml_gpu.validate.logits import sample_tokens
from ggml_gpu.validate.stock import stock_model, stock_settings

_ROUNDS = 3
_CHECKED_STEPS = 4  # from the third, a token runs from commands that were recorded ahead
_REFERENCE_PROMPT = 12


@dataclass(frozen=True)
class Lengths:
    prompt: int = 512
    steps: int = 128
    depth: int = 8192  # of the context at which generating is timed again


@dataclass(frozen=True)
class Rates:
    """Tokens a second."""

    prompt: float
    generating: float


@dataclass(frozen=True)
class KernelTime:
    name: str
    dispatches: int
    seconds: float  # of all of them


@dataclass
class ModelTiming:
    name: str
    lengths: Lengths
    differing: int = 0  # if any logit differs, the GPU is not timed
    rates: dict[str, Rates] = field(default_factory=dict)  # by backend
    deep_rate: float | None = None
    share_of_ceiling: float | None = None  # of the rate at which the memory could supply the weights
    host_seconds: float | None = None  # of a token, during which the GPU has nothing to do
    memory_ratio: float | None = None  # all our GPU memory, to the buffers that llama.cpp asked for
    first_token_seconds: float | None = None
    planning: list[PlanningTime] = field(default_factory=list)
    profiles: dict[str, list[KernelTime]] = field(default_factory=dict)


def time_model(path: Path, name: str, options: Options, threads: int, ceiling: float, lengths: Lengths) -> ModelTiming:
    """`ceiling` is the copy's bytes a second."""
    timing = ModelTiming(name, lengths)
    backend = llama_backend(options)
    profile, settings = backend.executor.target.profile, Settings(threads, lengths.depth + lengths.steps, flash="on")
    with (
        stock_model(path, profile, settings) as stock,
        Context(stock, stock_settings(profile, settings)) as cpu,
        Model(path, backend) as model,
        Context(model, settings) as context,
    ):
        tokens = sample_tokens(model, lengths.prompt)
        tokens *= settings.context // len(tokens) + 1
        _check(timing, context, cpu, tokens)
        if timing.differing:
            return timing
        time_on_gpu(timing, backend, context, tokens)
    weights = read_header(path).tensors
    looked_up = weights["token_embd.weight"].size if "output.weight" in weights else 0
    read = sum(tensor.size for tensor in weights.values()) - looked_up
    timing.share_of_ceiling = timing.rates["ggml-gpu"].generating * read / ceiling
    timing.first_token_seconds = _first_token_seconds(path, backend, threads)
    return timing


def _check(timing: ModelTiming, gpu: Context, cpu: Context, tokens: list[int]) -> None:
    """Compares the logits of each work that is timed, since each has kernels of its own. It times the CPU too."""
    lengths, seconds = timing.lengths, []

    def confirm(start: int, batches: list[list[int]], skipped: int = 0) -> None:
        """The CPU starts from a copy of the GPU's cache, `skipped` tokens into the first batch."""
        gpu.rewind()
        if start + skipped:
            gpu.decode(tokens[: start + skipped])
        cpu.restore(gpu.state())
        if skipped:
            gpu.rewind()
        got = [gpu.decode(batch) for batch in batches]
        began = time.perf_counter()
        expected = [cpu.decode(batch) for batch in (batches[0][skipped:], *batches[1:])]
        seconds.append(time.perf_counter() - began)
        timing.differing += sum(compare(*pair).differing for pair in zip(expected, got, strict=True))

    # A stock CPU gives the bits of use_ref only on one thread, token by token.
    read = min(_REFERENCE_PROMPT, lengths.prompt) if cpu.settings.ubatch == 1 else lengths.prompt
    confirm(0, [tokens[: lengths.prompt]], lengths.prompt - read)
    steps = [[token] for token in tokens[: min(_CHECKED_STEPS, lengths.steps)]]
    for start in (0, lengths.steps - len(steps), lengths.depth):
        confirm(start, steps)
    timing.rates["CPU"] = Rates(read / seconds[0], len(steps) / seconds[1])


def time_on_gpu(timing: ModelTiming, backend: Backend, context: Context, tokens: list[int]) -> None:
    gpu, lengths, rewind = backend.executor.gpu, timing.lengths, context.rewind

    def read_prompt() -> None:
        context.decode(tokens[: lengths.prompt])

    def generate(steps: int = lengths.steps) -> None:
        """As llama-bench does it, with next to nothing between two calls of libllama."""
        batch = ffi.new("batch *", {"n_tokens": 1, "token": (slot := ffi.new("int32_t *"))})[0]
        with context.model.calling() as cause:
            for token in tokens[:steps]:
                slot[0] = token
                if context.lib.llama_decode(context.handle, batch):
                    raise DeviceError(f"llama.cpp could not compute: {cause()}")
                context.lib.llama_get_logits_ith(context.handle, -1)

    def seconds(work: Callable[[], None], position: int = 0) -> float:
        """The median of some rounds, after one that warms up."""
        times = []
        for _ in range(_ROUNDS + 1):
            rewind(position)
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
        return statistics.median(times[1:])

    def profile(name: str, work: Callable[[], None]) -> None:
        if gpu.has_clock:
            timing.profiles[name] = _by_kernel(_clocked(gpu, work, each=True))

    prompt_seconds = seconds(read_prompt)
    rewind()
    profile("prompt", read_prompt)
    token_seconds = seconds(generate) / lengths.steps
    timing.rates["ggml-gpu"] = Rates(lengths.prompt / prompt_seconds, 1 / token_seconds)
    if gpu.has_clock:
        rewind()
        passes = [seconds for _, seconds in _clocked(gpu, generate, each=False)]
        timing.host_seconds = token_seconds - statistics.mean(passes)
    rewind(lengths.steps // 2)
    profile("token", lambda: generate(1))
    rewind()
    context.decode(tokens[: lengths.depth])
    steps = max(lengths.steps // 4, 1)
    timing.deep_rate = steps / seconds(lambda: generate(steps), lengths.depth)
    profile("token at depth", lambda: generate(1))
    timing.memory_ratio = gpu.memory_in_use / backend.allocated
    if context.settings.context >= planning.CONTEXT:
        timing.planning, _ = planning.time_new_shapes(backend, context)


def _clocked(gpu: Gpu, work: Callable[[], None], each: bool) -> list[tuple[Dispatch, float]]:
    gpu.stopwatch = stopwatch = Stopwatch(gpu.device, each)
    try:
        work()
    finally:
        gpu.stopwatch = None
    return list(stopwatch.times())


def _by_kernel(times: list[tuple[Dispatch, float]]) -> list[KernelTime]:
    kernels = defaultdict(list)
    for dispatch, seconds in times:
        kernels[" ".join(_name_parts(dispatch))].append(seconds)
    found = [KernelTime(name, len(seconds), sum(seconds)) for name, seconds in kernels.items()]
    return sorted(found, key=lambda kernel: -kernel.seconds)


def _name_parts(dispatch: Dispatch) -> Iterator[str]:
    yield dispatch.shader.removeprefix("ops/")
    match dispatch.variant:
        case BlockKernel(weights=weights):
            yield weights.name
            if out := dispatch.views.get("out"):
                yield f"{out.ne[0]}x{int(dispatch.params['subblocks']) * SUBBLOCK}"
        case Applying(formula=Formula(name=name)) | Quantizer(prologue=str(name)):
            yield name


def _first_token_seconds(path: Path, backend: Backend, threads: int) -> float:
    """A whole `ggml-gpu run` of one token in a new process, the second time."""
    adapter = str(backend.executor.gpu.adapter.index)
    settings = ["--profile", backend.profile, "--threads", str(threads), "--adapter", adapter]
    command = [sys.executable, "-m", "ggml_gpu", "run", str(path), "-p", "Hello", "-n", "1", *settings]
    for _ in range(2):
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise DeviceError(f"timing the first token failed: {done.stderr.strip()}")
    return time.perf_counter() - start


def peer_rates(program: Path, path: Path, threads: int, lengths: Lengths) -> tuple[str, Rates]:
    """The backend of another llama.cpp's llama-bench, and its speed."""
    sizes = {"-p": lengths.prompt, "-n": lengths.steps, "-t": threads, "-r": _ROUNDS, "-ngl": 999, "-fa": 1}
    arguments = [str(part) for option in sizes.items() for part in option]
    done = subprocess.run([program, "-m", path, *arguments, "-o", "json"], capture_output=True, errors="replace")
    try:
        prompt, generating = json.loads(done.stdout)
        rates = Rates(*(statistics.median(test["samples_ts"]) for test in (prompt, generating)))
        return f"{prompt['backends']} b{prompt['build_number']}", rates
    except (ValueError, KeyError, TypeError):
        raise ArgumentError(f"{program} did not report as llama-bench does: {done.stderr.strip()[-300:]}") from None
