"""A text compressor that is packed on the GPU and unpacked on a machine that has none.

    pip install 'ggml-gpu[llama]' constriction
    python examples/compress.py pack MODEL story.txt story.bin
    python examples/compress.py unpack MODEL story.bin story-again.txt

The model's logits drive a range coder. One differing bit would turn all that follows into other text, so both ends use
profile `invariant`: the GPU reads many tokens at once, the CPU one at a time, and their logits are equal.
"""

import argparse
import struct
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import constriction
import numpy as np
from numpy.typing import NDArray

from ggml_gpu.bridge.gguf.hub import model_file
from ggml_gpu.core.errors import ArgumentError, Error
from ggml_gpu.hosts.llama import text
from ggml_gpu.hosts.llama.model import Context
from ggml_gpu.validate.receipts.replay import model_hashes
from ggml_gpu.validate.sides import parse_side

WINDOW = 1024  # tokens, after which the model starts afresh
BATCH = 64  # tokens whose logits are in memory at once
# The start of the model's sha256, the text's CRC, its tokens, and the bytes that the tokenizer put before it.
HEADER = struct.Struct("<4sIIB")


def distribution(logits: NDArray[np.float32]) -> Any:
    """Close to a softmax. NumPy's exp differs between machines, so this uses only operations that IEEE 754 fixes."""
    if not np.isfinite(logits).all():
        raise ArgumentError("the model gave a logit that is not finite")
    exponents = np.maximum((logits.astype(np.float64) - logits.max()) * 1.4426950408889634, -64)
    whole = np.floor(exponents)
    fraction = exponents - whole
    weights = np.ldexp(1 + fraction * (0.6565 + 0.3435 * fraction), whole.astype(np.int32) + 32)
    # Whole numbers this small have the same sum in any order.
    return constriction.stream.model.Categorical(np.floor(weights) + 1, perfect=False)


@contextmanager
def opened(model: Path, device: str) -> Iterator[Context]:
    side = parse_side(f"{device}:profile=invariant").resolved()
    with side.load(model) as loaded, Context(loaded, side.settings) as context:
        yield context


def start_afresh(context: Context) -> int:
    """Gives the token that a window begins with."""
    context.lib.llama_memory_clear(context.memory, True)
    return max(int(context.lib.llama_vocab_bos(context.model.vocabulary)), 0)


def spelling(context: Context, tokens: list[int]) -> bytes:
    return b"".join(text.piece(context.model, token) for token in tokens)


def fingerprint(model: Path) -> bytes:
    return bytes.fromhex(model_hashes(model)[0])[:4]


def pack(model: Path, data: bytes, device: str = "gpu") -> bytes:
    encoder = constriction.stream.queue.RangeEncoder()
    with opened(model, device) as context:
        tokens = text.tokenize(context.model, data.decode(errors="surrogateescape"), framed=False)
        spelt = spelling(context, tokens)
        if spelt not in (data, b" " + data):
            raise ArgumentError("this model's tokenizer does not give this text back unchanged")
        for start in range(0, len(tokens), WINDOW):
            window = tokens[start : start + WINDOW]
            inputs = [start_afresh(context), *window[:-1]]
            for at in range(0, len(window), BATCH):
                rows = context.decode(inputs[at : at + BATCH], every=True)
                for token, logits in zip(window[at : at + BATCH], rows, strict=True):
                    encoder.encode(token, distribution(logits))
    header = HEADER.pack(fingerprint(model), zlib.crc32(data), len(tokens), len(spelt) - len(data))
    return header + bytes(encoder.get_compressed().astype("<u4"))


def unpack(model: Path, packed: bytes, device: str = "cpu") -> bytes:
    if len(packed) < HEADER.size or (len(packed) - HEADER.size) % 4 or not packed.startswith(fingerprint(model)):
        raise ArgumentError("this file was not packed with this model, or is cut short")
    _, crc, count, added = HEADER.unpack_from(packed)
    decoder = constriction.stream.queue.RangeDecoder(np.frombuffer(packed[HEADER.size :], "<u4").astype(np.uint32))
    tokens: list[int] = []
    with opened(model, device) as context:
        for index in range(count):
            (logits,) = context.decode([tokens[-1] if index % WINDOW else start_afresh(context)])
            try:
                tokens.append(int(decoder.decode(distribution(logits))))
            except AssertionError:  # the coder's word for data that no tokens give
                break
        data = spelling(context, tokens)[added:]
    if zlib.crc32(data) != crc:
        raise ArgumentError("this file is damaged")
    return data


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["pack", "unpack"])
    parser.add_argument("model")
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path, help="a file that does not exist yet")
    parser.add_argument("--on", choices=["gpu", "cpu"], help="by default, gpu to pack and cpu to unpack")
    given = parser.parse_args()
    action, device = (pack, "gpu") if given.action == "pack" else (unpack, "cpu")
    try:
        if given.target.exists():
            raise ArgumentError(f"{given.target} exists already")
        data = given.source.read_bytes()
        result = action(model_file(given.model), data, given.on or device)
        given.target.write_bytes(result)
    except (Error, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    print(f"{len(data):,} bytes became {len(result):,}", file=sys.stderr)


if __name__ == "__main__":
    main()
