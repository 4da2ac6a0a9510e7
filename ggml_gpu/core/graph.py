"""A graph of ops, as the Python API and the ggml backend both make it."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ggml_gpu.core.view import View


@dataclass(frozen=True)
class Node:
    op: str  # ggml_op_desc in lower case, so a unary or GLU op has its own name
    out: View
    sources: tuple[View | None, ...]
    params: bytes = bytes(64)  # ggml's op_params

    def source(self, index: int) -> View:
        view = self.optional(index)
        assert view is not None
        return view

    def unpack(self, format: str) -> tuple[Any, ...]:
        """The first params, by a format of the struct module."""
        return struct.unpack_from(f"<{format}", self.params)

    def optional(self, index: int) -> View | None:
        return self.sources[index] if index < len(self.sources) else None


@dataclass(frozen=True)
class Graph:
    nodes: Sequence[Node]  # sources first; views are not nodes
    # For each node whose result nothing outside the graph needs: who reads it, as (node, source) indices.
    readers: Mapping[int, Sequence[tuple[int, int]]] = field(default_factory=dict)
