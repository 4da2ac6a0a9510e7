"""A node of a graph, as both front doors make it, and the dispatches that it is planned into."""

import struct
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ggml_gpu.core.view import View
from ggml_gpu.cpu.profile import Profile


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


@dataclass(frozen=True)
class Hardware:
    """What planning may know about the adapter. It chooses among kernels, and never changes a bit."""

    binding_size: int  # the largest extent of a view in one dispatch
    workgroup_memory: int
    software: bool  # a CPU plays the GPU: big unrolled kernels compile slowly and gain nothing
    fast_floats: bool  # false in the integer form, where every float operation is a long routine


@dataclass(frozen=True)
class Target:
    """The CPU to equal, and the GPU to do it on."""

    profile: Profile
    threads: int
    repack: bool
    hardware: Hardware
    fuse: bool = True


@dataclass(frozen=True)
class Dispatch:
    """One run of a shader. docs/internals.md says how the fields appear in WGSL."""

    shader: str
    groups: int
    threads: int
    views: Mapping[str, View]  # those whose names start with "out" may be written, and scratch views
    params: Mapping[str, int | float] = field(default_factory=dict)  # read at run time
    constants: Mapping[str, Hashable] = field(default_factory=dict)  # each combination is compiled
    # The scratch view that it fills from its other views, if that is all it does. It is then not repeated in vain.
    prepares: str | None = None
    # If set, the shapes of its views, its params and "groups" are compiled in too, except for those named here.
    # That is for a token's short kernels, which would spend much of their time on fetching and dividing them.
    varying: tuple[str, ...] | None = None


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def round_up(count: int, size: int) -> int:
    return ceil_div(count, size) * size
