"""Writing GGUF files byte by byte, so that a test can make any part of one wrong."""

import math
import random
import struct
from typing import NamedTuple

from ggml_gpu.core.types import BY_NAME

STRING, ARRAY = 8, 9
KINDS = {"B": 0, "b": 1, "H": 2, "h": 3, "I": 4, "i": 5, "f": 6, "?": 7, "Q": 10, "q": 11, "d": 12}


class Value(NamedTuple):
    kind: int
    data: bytes


class Stored(NamedTuple):
    name: bytes
    type_id: int
    ne: tuple
    data: bytes
    offset: int | None = None  # by default, after the tensor before it


def counted(data):
    return struct.pack("<Q", len(data)) + data


def number(format, value):
    return Value(KINDS[format], struct.pack(f"<{format}", value))


def string(data):
    return Value(STRING, counted(data))


def array(kind, items, length=None):
    head = struct.pack("<IQ", kind, len(items) if length is None else length)
    return Value(ARRAY, head + b"".join(item.data for item in items))


def stored(name, type="f32", ne=(5, 3)):
    """A tensor of random bytes."""
    layout = BY_NAME[type]
    return Stored(name.encode(), layout.id, ne, random.Random(name).randbytes(layout.row_size(math.prod(ne))))


def gguf(metadata=(), tensors=(), version=3, alignment=32):
    """`metadata` is a dict or pairs, with keys as bytes. The last tensor is not padded."""
    pairs = list(metadata.items() if isinstance(metadata, dict) else metadata)
    if alignment != 32:
        pairs.append((b"general.alignment", number("I", alignment)))
    header = b"GGUF" + struct.pack("<IQQ", version, len(tensors), len(pairs))
    header += b"".join(counted(key) + struct.pack("<I", value.kind) + value.data for key, value in pairs)
    body = b""
    for name, type_id, ne, data, offset in tensors:
        body += b"\xee" * (-len(body) % alignment)
        at = len(body) if offset is None else offset
        header += counted(name) + struct.pack(f"<I{len(ne)}QIQ", len(ne), *ne, type_id, at)
        body += data
    return header + b"\xee" * (-len(header) % alignment if tensors else 0) + body


def write(folder, data, name="model.gguf"):
    (folder / name).unlink(missing_ok=True)  # ext4 waits for the disk when a file is overwritten
    (folder / name).write_bytes(data)
    return folder / name


def write_split(folder, parts):
    """A file for each list of tensors. As gguf-split does, it puts the model's own keys in the first."""
    paths = []
    for index, tensors in enumerate(parts):
        metadata = {} if index else {b"general.name": string(b"split")}
        metadata[b"split.no"] = number("H", index)
        metadata[b"split.count"] = number("H", len(parts))
        metadata[b"split.tensors.count"] = number("i", sum(map(len, parts)))
        paths.append(write(folder, gguf(metadata, tensors), f"model-{index + 1:05}-of-{len(parts):05}.gguf"))
    return paths


def write_sparse(folder, count, size):
    """A model of `count` tensors of `size` zero bytes, which takes no room on disk."""
    tensors = [Stored(b"t%d" % at, BY_NAME["i8"].id, (1024, size // 1024), b"", at * size) for at in range(count)]
    path = write(folder, gguf(tensors=tensors))
    with path.open("r+b") as file:
        file.truncate(path.stat().st_size + count * size)
    return path
