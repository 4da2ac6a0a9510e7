"""Making the receipt of a run, and repeating the run that a receipt records."""

import hashlib
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ggml_gpu.backend.registration import Options
from ggml_gpu.backend.tally import Tally
from ggml_gpu.bridge.ggml import library
from ggml_gpu.bridge.gguf.header import read_header
from ggml_gpu.bridge.gguf.hub import model_file
from ggml_gpu.core.errors import ArgumentError, FileError, UnsupportedError
from ggml_gpu.cpu.profile import Profile, profile_named
from ggml_gpu.cpu.traits import TRAITS
from ggml_gpu.hosts.llama.generation import Generation
from ggml_gpu.hosts.llama.model import Context, Settings
from ggml_gpu.hosts.llama.text import Sampling, piece
from ggml_gpu.validate.receipts.receipt import EditedError, Receipt, read_receipt
from ggml_gpu.validate.sides import CPU, GPU, Side
from ggml_gpu.version import __version__

_VARIABLES = ("LLAMA_ATTN_ROT_DISABLE", "LLAMA_KV_ROWS_DISABLE", "LLAMA_MOE_RANDOM_ROUTING")

Progress = Callable[[range], Iterable[int]]


@dataclass(frozen=True)
class Verdict:
    result: Literal["confirmed", "edited receipt", "changed model", "other logits", "other token"]
    message: str
    step: int | None = None  # the first that differs
    prompt: str | None = None  # what a confirmed receipt's tokens spell
    text: str | None = None
    on_gpu: dict[str, int] | None = None  # nodes by op, if it was confirmed with a GPU
    on_cpu: dict[str, int] | None = None


def model_hashes(path: Path) -> list[str]:
    hashes = []
    for part in read_header(path).paths:
        with part.open("rb") as file:
            hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
    return hashes


def receipt_of(
    generation: Generation, context: Context, sampling: Sampling, repack: bool, name: str, path: Path
) -> Receipt:
    """`name` is the model as the user gave it, and `path` its file."""
    backend, settings = context.model.backend, context.settings
    assert backend
    return Receipt(
        made_by=f"ggml-gpu {__version__}",
        made_on=backend.executor.gpu.adapter.name,
        model=path.name,
        hub="" if path == Path(name) else name,
        sha256=model_hashes(path),
        ggml=library.VERSION,
        environment=_environment(),
        profile=backend.profile,
        traits=backend.executor.target.profile.traits,
        repack=repack,
        threads=settings.threads,
        context=settings.context,  # some models choose their RoPE factors by it
        ubatch=settings.ubatch,
        flash=settings.flash,
        cache_type=settings.cache_type,
        temperature=sampling.temperature,
        top_k=sampling.top_k,
        top_p=sampling.top_p,
        min_p=sampling.min_p,
        repeat_penalty=sampling.repeat_penalty,
        seed=sampling.seed,
        prompt=list(generation.prompt),
        tokens=generation.tokens,
        digests=generation.digests,
    )


def check_receipt(
    file: Path, on: str = GPU, model: str | None = None, adapter: str | None = None, progress: Progress = iter
) -> Verdict:
    if on not in (GPU, CPU):
        raise ArgumentError(f"a receipt is checked on {GPU} or {CPU}, not on {on!r}")
    try:
        receipt = read_receipt(file)
    except EditedError as error:
        return Verdict("edited receipt", str(error))
    if receipt.ggml != library.VERSION:
        raise UnsupportedError(
            f"the receipt has the bits of ggml {receipt.ggml}, and this release of {library.VERSION}"
        )
    if receipt.environment != _environment():
        then, now = (" ".join(listed) or "none" for listed in (receipt.environment, _environment()))
        raise ArgumentError(f"of the variables that change llama.cpp's graphs, the run had {then}, and this has {now}")
    settings = Settings(receipt.threads, receipt.context, receipt.ubatch, receipt.flash, receipt.cache_type)
    options = Options(_profile_of(receipt, file).name, receipt.threads, adapter, receipt.repack)
    side = Side(on, options, settings).resolved()
    path = model_file(model) if model else _find_model(receipt, file)
    if (hashes := model_hashes(path)) != receipt.sha256:
        found, wanted = (", ".join(listed) for listed in (hashes, receipt.sha256))
        return Verdict("changed model", f"the model has changed: {path} has sha256 {found}, and the receipt {wanted}")
    with side.load(path) as loaded:
        if not all(0 <= token < loaded.vocabulary_size for token in receipt.prompt):
            raise FileError(f"{file} is damaged: its prompt has a token that the model lacks")
        with Context(loaded, side.settings) as context:
            return _repeat(receipt, context, progress)


def _profile_of(receipt: Receipt, file: Path) -> Profile:
    for name, value in receipt.traits.items():
        if name not in TRAITS or value not in TRAITS[name].values:
            raise UnsupportedError(f"{file} has the trait {name} = {value}, which is unknown here, so upgrade ggml-gpu")
    profile = profile_named(receipt.profile)
    if profile.foreign or profile.having(**receipt.traits) != profile:
        raise FileError(f"{file} is damaged: its traits are not those of profile {receipt.profile}")
    return profile


def _environment() -> list[str]:
    return [f"{name}={os.environ[name]}" for name in _VARIABLES if name in os.environ]


def _find_model(receipt: Receipt, file: Path) -> Path:
    name = Path(receipt.model).name  # a receipt may be a stranger's, and must not choose the folder
    for path in (file.parent / name, Path(name)):
        if path.is_file():
            return path
    hub = "hf://" + receipt.hub.removeprefix("hf:").removeprefix("//")
    if (path := model_file(hub)) != Path(hub):
        return path
    raise FileError(f"the model {name} is neither beside the receipt nor in this folder; name it with --model")


def _repeat(receipt: Receipt, context: Context, progress: Progress) -> Verdict:
    sampling = Sampling(
        receipt.temperature, receipt.top_k, receipt.top_p, receipt.min_p, receipt.repeat_penalty, receipt.seed
    )
    model, again, count = context.model, Generation(receipt.prompt), len(receipt.tokens)
    before = model.backend.tally.copy() if model.backend else Tally()
    steps = again.stream(context, sampling, count)
    for step in progress(range(count)):
        next(steps, None)
        if step == len(again.tokens):
            return Verdict("other token", f"step {step} differs: the model had ended its text before it", step)
        if again.digests[step] != receipt.digests[step]:
            digests = f"the logits have digest {again.digests[step]}, and the receipt {receipt.digests[step]}"
            return Verdict("other logits", f"step {step} differs: {digests}", step)
        if again.tokens[step] != receipt.tokens[step]:
            tokens = f"the sampler takes token {again.tokens[step]}, and the receipt has {receipt.tokens[step]}"
            return Verdict("other token", f"step {step} differs: the logits are equal, but {tokens}", step)
    prompt, text = (
        b"".join(piece(model, token, control=True) for token in tokens).decode(errors="replace")
        for tokens in (receipt.prompt, receipt.tokens)
    )
    same = f"with profile {receipt.profile}: {count:,} of {count:,} steps have the same logits and tokens"
    if not model.backend:
        return Verdict("confirmed", f"confirmed on the stock CPU backend, {same}", None, prompt, text)
    tally, adapter = model.backend.tally.since(before), model.backend.executor.gpu.adapter.name
    where = (
        "on the CPU" if not tally.on_gpu else f"by the CPU and {adapter} together" if tally.on_host else f"on {adapter}"
    )
    message = f"confirmed {where}, {same}; {tally}"
    return Verdict("confirmed", message, None, prompt, text, dict(tally.on_gpu), dict(tally.on_cpu))
