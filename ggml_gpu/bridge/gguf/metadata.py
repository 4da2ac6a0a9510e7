"""The values of a GGUF header. They are stepped over when a file is opened, and decoded when they are asked for."""

import mmap
import struct
from collections.abc import Iterator, Mapping
from typing import Any

from ggml_gpu.core.errors import FileError

MAX_HEADER = 128 << 20
MAX_STRING = 64 << 20
MAX_ARRAY = 1 << 24
MAX_NESTING = 8
MAX_INNER_ARRAYS = 1 << 16  # in a whole header

_STRING, _ARRAY = 8, 9
_FORMATS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_LENGTH = struct.Struct("<Q")


class Cursor:
    """Reads a header from the front, and refuses to pass its end or a limit."""

    def __init__(self, data: bytes | mmap.mmap, at: int = 0, file_size: int | None = None) -> None:
        self.data = data
        self._file_size = file_size or len(data)  # `data` may stop at MAX_HEADER
        self.at = at
        self._inner_arrays = 0

    def expect(self, size: int) -> None:
        if self.at + size > self._file_size:
            raise FileError("the file ends inside its header; it is damaged, or its download was cut short")
        if self.at + size > MAX_HEADER:
            raise FileError(f"the header is larger than the limit of {MAX_HEADER:,} bytes")

    def skip(self, size: int) -> int:
        """Returns where the skipped bytes start."""
        self.expect(size)
        self.at += size
        return self.at - size

    def numbers(self, format: str, count: int) -> tuple[Any, ...]:
        return struct.unpack_from(f"<{count}{format}", self.data, self.skip(count * struct.calcsize(format)))

    def number(self, format: str) -> Any:
        return self.numbers(format, 1)[0]

    def count(self, what: str, limit: int, format: str = "Q") -> int:
        count: int = self.number(format)
        if count > limit:
            raise FileError(f"{what} is {count:,}, past the limit of {limit:,}")
        return count

    def string(self, what: str = "the length of a string", limit: int = MAX_STRING) -> str:
        start = self.skip(self.count(what, limit))
        return self.data[start : self.at].decode(errors="surrogateescape")  # which loses no byte

    def kind(self) -> int:
        kind: int = self.number("I")
        if kind not in _FORMATS and kind not in (_STRING, _ARRAY):
            raise FileError(f"a value has the unknown type {kind}")
        return kind

    def skip_values(self, kind: int, count: int = 1, depth: int = 0) -> None:
        if kind == _STRING:
            self._skip_strings(count)
        elif kind == _ARRAY:
            if count and depth >= MAX_NESTING:
                raise FileError(f"arrays are nested deeper than the limit of {MAX_NESTING}")
            self._inner_arrays += count if depth else 0
            if self._inner_arrays > MAX_INNER_ARRAYS:
                raise FileError(f"the number of arrays within arrays is past the limit of {MAX_INNER_ARRAYS:,}")
            for _ in range(count):
                self.skip_values(self.kind(), self.count("the length of an array", MAX_ARRAY), depth + 1)
        else:
            self.skip(count * struct.calcsize(_FORMATS[kind]))

    def _skip_strings(self, count: int) -> None:
        self.expect(8 * count)
        # Opening a model spends its time in this loop, so the last string and any bad one are left to the slow way.
        data, at, length_at, end = self.data, self.at, _LENGTH.unpack_from, min(len(self.data), MAX_HEADER) - 16
        for _ in range(count - 1):
            (length,) = length_at(data, at)
            if length > MAX_STRING or at + length > end:
                self.at = at
                self.skip(self.count("the length of a string", MAX_STRING))
                self.expect(8)
            at += 8 + length
        self.at = at
        if count:
            self.skip(self.count("the length of a string", MAX_STRING))

    def values(self, kind: int, count: int) -> list[Any]:
        if kind == _STRING:
            return [self.string() for _ in range(count)]
        if kind == _ARRAY:
            return [self.values(self.kind(), self.number("Q")) for _ in range(count)]
        return list(self.numbers(_FORMATS[kind], count))


class Metadata(Mapping[str, Any]):
    """Numbers, bools, strings and lists. Bytes that are not UTF-8 come as in `errors="surrogateescape"`."""

    def __init__(self, header: bytes, places: dict[str, int]) -> None:
        self._header = header
        self._places = places

    def __getitem__(self, key: str) -> Any:
        cursor = Cursor(self._header, self._places[key])
        return cursor.values(cursor.kind(), 1)[0]

    def head(self, key: str, count: int) -> tuple[Any, int | None]:
        """An array's first items and its length, or any other value and None."""
        cursor = Cursor(self._header, self._places[key])
        if cursor.kind() != _ARRAY:
            return self[key], None
        kind, length = cursor.kind(), cursor.number("Q")
        return cursor.values(kind, min(count, length)), length

    def __contains__(self, key: object) -> bool:
        return key in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)
