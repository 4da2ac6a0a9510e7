from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from ggml_gpu.backend.registration import Options, announce, wholly_on_gpu
from ggml_gpu.bridge.gguf.header import read_header
from ggml_gpu.bridge.gguf.hub import model_file
from ggml_gpu.cli import options, output
from ggml_gpu.core.files import require_writable
from ggml_gpu.core.terminal import as_prose
from ggml_gpu.hosts.llama import libllama, text
from ggml_gpu.hosts.llama.generation import Generation
from ggml_gpu.hosts.llama.host import llama_backend
from ggml_gpu.hosts.llama.model import Context, Model, Settings
from ggml_gpu.hosts.llama.text import Sampling
from ggml_gpu.validate.receipts.receipt import write_receipt
from ggml_gpu.validate.receipts.replay import receipt_of


def run(
    model: options.Model,
    prompt: options.Prompt = None,
    file: options.PromptFile = None,
    tokens: Annotated[int, Option("--tokens", "-n", min=1, help="The most tokens to generate.")] = 256,
    chat: Annotated[bool, Option(help="Put the prompt in the model's chat template.")] = True,
    temperature: Annotated[float, Option("--temp", "--temperature", help="0 takes the likeliest token.")] = 0.8,
    top_k: Annotated[int, Option(help="Choose among this many tokens; 0 for all.")] = 40,
    top_p: Annotated[float, Option(help="Choose among tokens with this much probability.")] = 0.95,
    min_p: Annotated[float, Option(help="Leave out tokens below this share of the likeliest.")] = 0.05,
    repeat_penalty: Annotated[float, Option(help="Above 1, avoid the last 64 tokens.")] = 1.0,
    seed: Annotated[int, Option(help="The same seed gives the same text.")] = 0,
    profile: options.Profile = None,
    threads: options.Threads = 4,
    ubatch: Annotated[int, Option(help="Tokens of the prompt to compute at once.")] = 512,
    flash: Annotated[str, Option(help="Flash attention: auto, on or off.")] = "auto",
    cache_type: Annotated[str, Option(help="The type of the KV cache.")] = "f16",
    repack: options.Repack = True,
    adapter: options.Adapter = None,
    receipt: Annotated[Path | None, Option(help="Write a file with which `check` can repeat the run.")] = None,
    as_json: options.Json = False,
) -> None:
    """Generate text on the GPU, from the logits that a CPU would give."""
    message = options.prompt_text(prompt, file)
    sampling = Sampling(temperature, top_k, top_p, min_p, repeat_penalty, seed)
    settings = Settings(threads, tokens, ubatch, flash, cache_type)
    wanted = Options(profile, None, adapter, repack)
    path = model_file(model)
    header = read_header(path)  # a bad file is refused before an adapter is checked
    if receipt:
        require_writable(receipt, [*header.paths, file])
    backend = llama_backend(wholly_on_gpu(libllama.library(), wanted))
    announce(backend)
    if not backend.executor.target.profile.reference:
        settings = replace(settings, threads=backend.cpu.threads_for(threads))
    before = backend.tally.copy()
    with output.working("Loading the model"):
        loaded = Model(path, backend, repack=repack)
    with loaded:
        generation = Generation(text.prompt_tokens(loaded, message, chat))
        with Context(loaded, replace(settings, context=len(generation.prompt) + tokens)) as context:
            pieces = generation.stream(context, sampling, tokens)
            if as_json:
                written = "".join(pieces)
            else:
                output.stream(map(as_prose, pieces))
            if receipt:
                with output.working("Hashing the model"):
                    write_receipt(receipt, receipt_of(generation, context, sampling, repack, model, path))
    tally = backend.tally.since(before)
    if as_json:
        speed = {"prompt_tokens_per_second": generation.prompt_rate, "tokens_per_second": generation.rate}
        bits = {"profile": backend.profile, "threads": settings.threads, "digest": generation.digest} | vars(tally)
        output.print_json({"text": written, "prompt": generation.prompt, "tokens": generation.tokens} | speed | bits)
        return
    output.remark(str(tally))
    read = f"{len(generation.prompt)} prompt tokens at {generation.prompt_rate:.4g} tok/s"
    rate = f" at {generation.rate:.4g} tok/s" if generation.rate else ""
    output.remark(f"{read}; {len(generation.tokens)} generated{rate}")
    output.remark(f"profile {backend.profile}, {settings.threads} threads, logits digest {generation.digest}")
