"""Reading and checking the headers of a GGUF file, or of all the parts of a split one."""

import math
import mmap
import os
import re
import stat
from dataclasses import dataclass, replace
from pathlib import Path

from ggml_gpu.bridge.gguf.metadata import MAX_HEADER, Cursor, Metadata
from ggml_gpu.core.errors import FileError
from ggml_gpu.core.integers import round_up
from ggml_gpu.core.types import BY_ID, Type

MAX_KEYS = 1 << 16
MAX_TENSORS = 1 << 16  # in one file
MAX_NAME = 65535
MAX_LENGTH = (1 << 32) - 1  # of a tensor along one axis
MAX_ELEMENTS = 1 << 48

_DEFAULT_ALIGNMENT = 32
_SHARD_NAME = re.compile(r"(.*)-(\d{5})-of-(\d{5})(\.gguf)", re.IGNORECASE | re.DOTALL)
_OLD_MAGICS = (b"lmgg", b"fmgg", b"tjgg", b"algg", b"nsgg")


@dataclass(frozen=True)
class StoredTensor:
    name: str
    type: Type
    ne: tuple[int, ...]
    path: Path
    offset: int  # from the start of the file

    @property
    def size(self) -> int:
        return self.type.row_size(math.prod(self.ne))


@dataclass(frozen=True)
class Header:
    paths: tuple[Path, ...]
    version: int
    metadata: Metadata
    tensors: dict[str, StoredTensor]


def read_header(path: str | os.PathLike[str]) -> Header:
    """Everything but the tensors' bytes, which are known to be present. Any part of a split model names it all."""
    given = _read_file(Path(path))
    count = _whole_number(given, "split.count", 1)
    if count <= 1:
        return given
    name = _SHARD_NAME.fullmatch(Path(path).name)
    if not name or int(name[3]) != count:
        raise FileError(f"{path} is one of {count} parts, so its name must end as in -00001-of-{count:05}.gguf")
    paths = tuple(map(Path(path).with_name, part_names(Path(path).name)))
    if missing := next((part for part in paths if not part.exists()), None):
        raise FileError(f"{missing} is missing; it is one of this model's {count} parts")
    whole = replace(_read_file(paths[0]), paths=paths, tensors={})
    for number, part in enumerate(map(_read_file, paths)):
        if (_whole_number(part, "split.no", -1), _whole_number(part, "split.count", -1)) != (number, count):
            raise FileError(f"{paths[number]} is not part {number + 1} of {count}, as its name says")
        if twice := part.tensors.keys() & whole.tensors.keys():
            raise FileError(f"{paths[number]}: tensor {min(twice)!r} is also in an earlier part")
        whole.tensors.update(part.tensors)
    promised = _whole_number(whole, "split.tensors.count", len(whole.tensors))
    if promised != len(whole.tensors):
        raise FileError(f"{paths[0]}: the parts should hold {promised} tensors, but hold {len(whole.tensors)}")
    return whole


def part_names(name: str) -> list[str]:
    """The names of all the parts, if this is the name of one."""
    part = _SHARD_NAME.fullmatch(name)
    return [f"{part[1]}-{n + 1:05}-of-{part[3]}{part[4]}" for n in range(int(part[3]))] if part else [name]


def _whole_number(header: Header, key: str, default: int) -> int:
    value = header.metadata.head(key, 0)[0] if key in header.metadata else default
    if type(value) is not int:
        raise FileError(f"{header.paths[0]}: {key} is not a whole number")
    return value


def _read_file(path: Path) -> Header:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise FileError("this is a folder or a pipe, not a file; name the .gguf file itself")
        with path.open("rb") as file:
            _check_magic(file.read(512))
            size = file.seek(0, os.SEEK_END)
            with mmap.mmap(file.fileno(), min(size, MAX_HEADER), access=mmap.ACCESS_READ) as data:
                cursor = Cursor(data, 4, size)
                version, places, tensors = _scan(cursor, path)
            # A copy, so that values can be decoded after the file has changed or gone.
            file.seek(0)
            header = Header((path,), version, Metadata(file.read(cursor.at), places), {})
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from None
    except FileError as error:
        raise FileError(f"{path}: {error}") from None
    return replace(header, tensors=_placed(header, tensors, cursor.at, size))


def _check_magic(start: bytes) -> None:
    if start.startswith(b"GGUF"):
        return
    if not start:
        raise FileError("the file is empty; download it again")
    if b"git-lfs" in start:
        raise FileError("this is a Git LFS pointer, not the model; run `git lfs pull`, or download the file itself")
    if b"<!doctype html" in start.lower() or b"<html" in start.lower():
        raise FileError("this is a web page, not the model; use the page's download link (/resolve/, not /blob/)")
    if start.startswith(_OLD_MAGICS):
        raise FileError("this ggml file is older than GGUF; convert it with llama.cpp's convert_llama_ggml_to_gguf.py")
    if start[8:10] == b'{"':
        raise FileError("this is a safetensors file; convert its folder with llama.cpp's convert_hf_to_gguf.py")
    raise FileError(f"this is not a GGUF file: it starts with {start[:4]!r}")


def _scan(cursor: Cursor, path: Path) -> tuple[int, dict[str, int], list[StoredTensor]]:
    """The version, where each value is, and the tensors with their offsets as stored."""
    version = cursor.number("I")
    if version and version & 0xFFFF == 0:
        raise FileError("this GGUF file is big-endian; convert it with gguf-convert-endian")
    if version not in (2, 3):
        raise FileError(f"GGUF version {version} is not supported; ggml reads versions 2 and 3")
    tensor_count = cursor.count("the number of tensors", MAX_TENSORS)
    places: dict[str, int] = {}
    for _ in range(cursor.count("the number of metadata keys", MAX_KEYS)):
        key = cursor.string("the length of a key", MAX_NAME)
        if key in places:
            raise FileError(f"the key {key!r} appears twice")
        places[key] = cursor.at
        try:
            cursor.skip_values(cursor.kind())
        except FileError as error:
            raise FileError(f"at the key {key!r}: {error}") from None
    return version, places, [_scan_tensor(cursor, path) for _ in range(tensor_count)]


def _scan_tensor(cursor: Cursor, path: Path) -> StoredTensor:
    name = cursor.string("the length of a tensor's name", MAX_NAME)
    dimensions = cursor.count(f"the number of dimensions of tensor {name!r}", 4, "I")
    ne = tuple(cursor.count(f"a length of tensor {name!r}", MAX_LENGTH) for _ in range(dimensions))
    if math.prod(filter(None, ne)) > MAX_ELEMENTS:  # an empty tensor's other lengths must fit its strides too
        raise FileError(f"tensor {name!r} has ne={list(ne)}, past the limit of {MAX_ELEMENTS:,} elements")
    type_id, offset = cursor.number("I"), cursor.number("Q")
    if type_id not in BY_ID:
        raise FileError(f"tensor {name!r} has type id {type_id}, which ggml 1.0.0 lacks; it may be from a fork")
    type = BY_ID[type_id]
    if (*ne, 1)[0] % type.block:
        raise FileError(f"the rows of tensor {name!r} are not whole {type.name} blocks of {type.block}")
    return StoredTensor(name, type, ne, path, offset)


def _placed(header: Header, tensors: list[StoredTensor], header_size: int, file_size: int) -> dict[str, StoredTensor]:
    """Makes offsets absolute, and checks that each tensor has bytes of its own in the file."""
    path = header.paths[0]
    alignment = _whole_number(header, "general.alignment", _DEFAULT_ALIGNMENT)
    if alignment < 1 or alignment & (alignment - 1):
        raise FileError(f"{path}: general.alignment is {alignment}, which is not a power of two")
    start = round_up(header_size, alignment)
    placed: dict[str, StoredTensor] = {}
    for tensor in tensors:
        if tensor.name in placed:
            raise FileError(f"{path}: tensor {tensor.name!r} appears twice")
        if tensor.offset % alignment:
            raise FileError(f"{path}: tensor {tensor.name!r} does not start on a multiple of {alignment} bytes")
        placed[tensor.name] = replace(tensor, offset=start + tensor.offset)

    in_order = sorted((tensor for tensor in placed.values() if tensor.size), key=lambda tensor: tensor.offset)
    end = start
    for tensor in in_order:
        if tensor.offset < end:
            raise FileError(f"{path}: tensor {tensor.name!r} overlaps the one before it")
        end = tensor.offset + tensor.size
    if cut := next((tensor for tensor in in_order if tensor.offset + tensor.size > file_size), None):
        raise FileError(
            f"{path} is cut short in tensor {cut.name!r}: {end - file_size:,} bytes are missing; download it again"
        )
    return placed
