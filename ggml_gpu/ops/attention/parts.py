"""An attention's operands, and how they are cut into parts that fit the adapter's bindings."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

from ggml_gpu.core.errors import require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.types import F16, F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.attention import TILE, Path
from ggml_gpu.ops.target import Target

QUERIES, HEADS, STREAMS = 1, 2, 3
STATE_BYTES = 16
_MAX_SCRATCH = 1 << 26
# The axis along which each view that has keys has them.
_KEY_AXES = {"k": 1, "v": 1, "mask": 0, "kv_rows": 0}


@dataclass(frozen=True)
class Part:
    """Some rows of an attention, and a span of its keys. Every view has heads and streams as its last two axes."""

    views: Mapping[str, View]
    keys: int
    first_key: int = 0
    first_head: int = 0
    first_row: int = 0  # as the CPU counts them: queries, then heads, then streams

    @staticmethod
    def of(node: Node, path: Path) -> "Part":
        q, mask, sinks, kv_rows = node.source(0), node.optional(3), node.optional(4), node.optional(5)
        views = {"q": q, "k": node.source(1), "v": node.source(2), "out": node.out.permuted(0, 2, 1, 3)}
        if mask:
            views["mask"] = mask.slice(0, 0, path.keys).slice(QUERIES, 0, q.ne[QUERIES])
        if sinks:
            views["sinks"] = View.packed(F32, (1, 1, q.ne[HEADS]), sinks.memory, sinks.offset)
        if kv_rows:
            views["kv_rows"] = kv_rows.permuted(0, 2, 3, 1)
        return Part(views, path.keys)

    @property
    def q(self) -> View:
        return self.views["q"]

    @property
    def listed(self) -> bool:
        """Whether keys are found through kv_rows, so that a span of them may lie anywhere in K and V."""
        return "kv_rows" in self.views

    def single(self, axis: int, index: int) -> "Part":
        """One head or stream. Those of K and V serve neighbours; those of the mask repeat."""
        views = {}
        for name, view in self.views.items():
            own = index % view.ne[axis] if name == "mask" else index * view.ne[axis] // self.q.ne[axis]
            views[name] = view.slice(axis, own, own + 1)
        rows = self.q.ne[QUERIES] * (self.q.ne[HEADS] if axis == STREAMS else 1)
        first_head = self.first_head + (index if axis == HEADS else 0)
        return replace(self, views=views, first_head=first_head, first_row=self.first_row + index * rows)

    def queries(self, start: int, stop: int) -> "Part":
        cut = {name: v.slice(QUERIES, start, stop) for name, v in self.views.items() if name in ("q", "mask", "out")}
        return replace(self, views={**self.views, **cut}, first_row=self.first_row + start)

    def span(self, start: int, stop: int) -> "Part":
        cut = {name: self.views[name].slice(axis, start, stop) for name, axis in self._key_axes.items()}
        return replace(self, views={**self.views, **cut}, keys=stop - start, first_key=self.first_key + start)

    @property
    def _key_axes(self) -> dict[str, int]:
        names = ("mask", "kv_rows") if self.listed else ("mask", "k", "v")
        return {name: _KEY_AXES[name] for name in names if name in self.views}

    def keys_that_fit(self, path: Path, target: Target) -> int:
        """The longest span whose views and states fit. It may be none."""
        limit = target.hardware.binding_size
        needs = [self.q.extent, self.views["out"].extent, self.views["out"].elements * path.chunks * STATE_BYTES]
        if self.listed:  # a cache that is too large is gathered, from as little as one row at a time
            needs += [self.views[name].slice(1, 0, 1).extent for name in ("k", "v")]
        if max(needs) > limit:
            return 0
        counts = [self.keys]
        for name, axis in self._key_axes.items():
            view = self.views[name]
            counts.append((limit - view.slice(axis, 0, 1).extent) // max(view.nb[axis], 1) + 1)
        return max(min(counts), 0)

    def keys_that_scratch_holds(self, target: Target, *, dots: bool) -> int:
        """The longest span for which `dots`, and gathered or expanded copies of K and V, fit."""
        sizes = [4 * self.q.rows if dots else 1]
        for name in ("k", "v"):
            cache = self.views[name]
            if self.must_gather(name, target, dots=dots) or (name == "v" and cache.type not in (F16, F32)):
                sizes.append(4 * cache.ne[0] * cache.ne[HEADS] * self.q.ne[STREAMS])
        return min(_MAX_SCRATCH, target.hardware.binding_size) // max(sizes)

    def must_gather(self, name: str, target: Target, *, dots: bool) -> bool:
        """Whether the listed rows of "k" or "v" are copied out before a kernel can use them."""
        cache = self.views[name]
        read_elsewhere = dots if name == "k" else cache.type not in (F16, F32)
        return self.listed and (read_elsewhere or cache.extent > target.hardware.binding_size)


def fitting_parts(part: Part, path: Path, target: Target) -> Iterator[Part]:
    """Cuts the rows until a tile of keys fits: into single streams, then single heads, then groups of queries."""
    room = min(part.keys_that_fit(path, target), part.keys_that_scratch_holds(target, dots=path.name != "tiled"))
    if room >= min(TILE, part.keys):
        yield part
        return
    _, queries, heads, streams = part.q.ne
    if streams > 1:
        smaller = [part.single(STREAMS, stream) for stream in range(streams)]
    elif heads > 1:
        smaller = [part.single(HEADS, head) for head in range(heads)]
    else:
        starts = _tile_starts(part, path) if path.name == "tiled" else range(queries)
        limit = target.hardware.binding_size
        require(len(starts) > 1, f"one tile of it is larger than this adapter's limit of {limit:,} bytes")
        smaller = [part.queries(*ends) for ends in pairwise((0, starts[len(starts) // 2], queries))]
    for piece in smaller:
        yield from fitting_parts(piece, path, target)


def _tile_starts(part: Part, path: Path) -> list[int]:
    """The queries of a head at which the CPU starts a tile. A tile's rows skip keys together, so it is never cut."""
    return [
        query for query in range(part.q.ne[QUERIES]) if min(query, (part.first_row + query) % path.share) % TILE == 0
    ]
