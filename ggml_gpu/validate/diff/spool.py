"""One side's ubatch, kept on disk until the other side has computed the same tokens."""

import tempfile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.validate.diff.watch import Identity, Seen


class _Entry(NamedTuple):
    seen: Seen
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


class Spool:
    def __init__(self, stop: int) -> None:
        self.stop = stop  # the position after its last token
        self._file = tempfile.TemporaryFile(prefix="ggml-gpu-diff-")  # noqa: SIM115
        self._entries: dict[Identity, _Entry] = {}
        self._by_name: dict[str, Seen] = {}

    def close(self) -> None:
        self._file.close()

    def add(self, seen: Seen, array: NDArray[Any]) -> None:
        self._entries[seen.identity] = _Entry(seen, self._file.tell(), array.dtype, array.shape)
        self._by_name[seen.name] = seen
        self._file.write(array.tobytes())
        self._file.flush()

    def partner(self, seen: Seen) -> Seen | None:
        """The same node; or, where just one side uses flash attention, the node with the same result."""
        if entry := self._entries.get(seen.identity):
            return entry.seen
        named = self._by_name.get(seen.name)
        return named if named and "flash_attn_ext" in (seen.node.op, named.node.op) else None

    def values(self, seen: Seen) -> NDArray[Any]:
        entry = self._entries[seen.identity]
        return np.memmap(self._file, entry.dtype, "r", entry.offset, entry.shape)
