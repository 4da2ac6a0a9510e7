"""Planning attention: which kernel takes each span of keys, and what is prepared for it."""

from dataclasses import dataclass, replace

import numpy as np

from ggml_gpu.core.dispatch import OUT, Dispatch, Plan, Variant
from ggml_gpu.core.errors import require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div, round_up
from ggml_gpu.core.types import F16, F32, I8, I16, I32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.attention import TILE, Path, by_vec_dot, cpu_path
from ggml_gpu.cpu.orders import LaneOrder
from ggml_gpu.cpu.profile import MAX_THREADS
from ggml_gpu.ops import base
from ggml_gpu.ops.attention.parts import HEADS, QUERIES, STATE_BYTES, STREAMS, Part, fitting_parts
from ggml_gpu.ops.target import Target

_THREADS = 256
_FAST_MEMORY = 32768  # the workgroup memory that the fast kernels need
_MAX_FAST_SIZE = 768  # of a head: 8 of its f32 values still fit in that
_PRECISIONS = (0, 10, 15)  # undefined, f32 and bf16, which all sum in f32; the CPU aborts on others
# What grows with the cache, and so is never compiled in.
_OF_KEYS = (
    *("k", "v", "mask", "kv_rows", "dots", "states"),
    *("keys", "first_key", "all_keys", "chunks", "first_chunk", "chunk_size", "merged", "groups"),
)
_WRITES = ("out", "states")


@dataclass(frozen=True)
class _Attention(Variant):
    libm: str | None  # whose tanhf makes the soft cap, if there is one
    alibi: bool
    indirect: tuple[str, ...]  # the caches whose rows are found through kv_rows
    tiled: bool
    unroll: bool


@dataclass(frozen=True)
class _Rows(_Attention):
    order: LaneOrder | None  # of the dot products, unless they are given as "dots"
    heads: int
    block: int
    chain: int
    key_size: int
    value_size: int


@dataclass(frozen=True)
class _Tiles(_Attention):
    vector: int
    width: int = 0
    depth: int = 0


@dataclass(frozen=True)
class _Merge(Variant):
    unroll: bool


def check(node: Node, target: Target) -> None:
    q, k, v = (node.source(index) for index in range(3))
    mask, sinks, kv_rows = (node.optional(index) for index in (3, 4, 5))
    require(node.unpack("3fi")[3] in _PRECISIONS, "the CPU has no kernel for this precision")
    require(q.type == F32, "q must be f32")
    require(all(view.dense_rows for view in (q, k, v)), "ggml needs each row's elements side by side; call cont first")
    require(k.nb[1] >= k.nb[0], "the keys must not overlap")
    require(v.type != I32, "v must not be integers")
    require(not mask or (mask.type == F16 and mask.contiguous), "the mask must be f16 and contiguous")
    require(not sinks or (sinks.type == F32 and sinks.contiguous), "the sinks must be f32 and contiguous")
    require(not kv_rows or (kv_rows.type == I32 and kv_rows.contiguous), "kv_rows must be i32 and contiguous")
    require(k.elements and v.rows and (not kv_rows or kv_rows.ne[0]), "there are no keys")
    require(k.ne[0] <= 8192, "a head may have at most 8,192 elements")
    if node.out.elements:
        path = cpu_path(node, target)
        require(v.ne[1] >= k.ne[1] and q.ne[HEADS] % v.ne[HEADS] == 0, "the CPU would read past the values")
        require(not mask or (mask.ne[0] >= path.keys and mask.ne[1] >= q.ne[1]), "the CPU would read past the mask")
        base.check(*_dots_product(k, q, target))
        base.check(_expansion(v), target)
        list(fitting_parts(Part.of(node, path), path, target))


def plan(node: Node, target: Target) -> Plan:
    path = cpu_path(node, target)
    for part in fitting_parts(Part.of(node, path), path, target):
        yield from _Planner(node, path, target, part).plan()


def _dots_product(k: View, q: View, target: Target) -> tuple[Node, Target]:
    """A mul_mat that takes vec_dot of every key and query, as attention does when it goes row by row."""
    dots = View.packed(F32, (k.ne[1], *q.ne[1:]), scratch="attention dots")
    return Node("mul_mat", dots, (k, q)), replace(target, profile=by_vec_dot(target.profile))


def _expansion(v: View) -> Node:
    """ggml's to_float, for the types of V that the kernels do not read themselves."""
    return Node("cpy", View.packed(F32, v.ne, scratch="attention values"), (v,))


def _aligned(view: View) -> bool:
    strides = (stride for stride, length in zip(view.nb[1:], view.ne[1:], strict=True) if length > 1)
    return all(at % 16 == 0 for at in (view.offset, view.type.row_size(view.ne[0]), *strides))


@dataclass
class _Planner:
    node: Node
    path: Path
    target: Target
    part: Part

    def plan(self) -> Plan:
        part, size = self.part, self._span_size()
        # A kernel always binds states, so that it is the same kernel when there are none to keep.
        kept = size < part.keys or self.path.name == "split KV"
        count = part.views["out"].elements * self.path.chunks if kept else 1
        states = View.packed(I32, [count * STATE_BYTES // 4], scratch="attention states")
        for start in range(0, part.keys, size):
            span = part.span(start, min(start + size, part.keys))
            views = {**span.views, "out": span.views["out"].permuted(0, 2, 1, 3), "states": states}
            yield from self._prepare(span, views)
            yield from self._tiles(span, views) if self.path.name == "tiled" else self._rows(span, views)
        if self.path.name == "split KV":
            out = views["out"]
            yield Dispatch(
                _Merge("ops/attention/merge", self.target.unroll, speculative=self.target.tuning.speculate),
                out.rows * ceil_div(out.ne[0], MAX_THREADS),
                MAX_THREADS,
                {"states": states, "out": out},
                OUT,
                {"chunks": self.path.chunks},
                varying=_OF_KEYS if self._specialize else None,
            )

    @property
    def _specialize(self) -> bool:
        """Whether this is the attention of one token."""
        _, queries, _, streams = self.node.source(0).ne
        return self.target.specialize and queries == streams == 1

    @property
    def _fast_values(self) -> bool:
        """Whether the fast kernels can run here, and read V."""
        v, hardware = self.part.views["v"], self.target.hardware
        readable = _aligned(v if v.type in (F16, F32) else _expansion(v).out)
        roomy = hardware.workgroup_memory >= _FAST_MEMORY and v.ne[0] <= _MAX_FAST_SIZE
        return hardware.fast_floats and readable and roomy

    @property
    def _fast_keys(self) -> bool:
        """Whether the fast kernels can read Q and K."""
        q, k = self.part.q, self.part.views["k"]
        return k.type == F16 and _aligned(q) and _aligned(k) and k.ne[0] <= _MAX_FAST_SIZE

    @property
    def _needs_dots(self) -> bool:
        whole_vectors = self.part.q.ne[0] % self.target.profile.dot["f16"].spare_vector == 0
        return self.path.name != "tiled" and not (self._fast_values and self._fast_keys and whole_vectors)

    def _span_size(self) -> int:
        part, target = self.part, self.target
        size = min(part.keys_that_fit(self.path, target), part.keys_that_scratch_holds(target, dots=self._needs_dots))
        if target.hardware.limits_loops:
            plain_rows = self.path.name != "tiled" and not self._fast_values
            size = min(size, TILE * (8 if plain_rows else 32768 // (part.q.ne[0] + 1024)))
        return size if size >= part.keys else size // TILE * TILE

    def _prepare(self, span: Part, views: dict[str, View]) -> Plan:
        """Replaces K and V in `views` by what the kernels can read."""
        for name in ("k", "v"):
            if span.must_gather(name, self.target, dots=self._needs_dots):
                cache = views[name]
                ne = (cache.ne[0], span.keys, cache.ne[HEADS], span.q.ne[STREAMS])
                views[name] = View.packed(cache.type, ne, scratch=f"attention {name}")
                yield from self._gather(cache, views["kv_rows"], views[name])
        if views["v"].type not in (F16, F32):
            expansion = _expansion(views["v"])
            yield from base.plan(expansion, self.target)
            views["v"] = expansion.out
        if self._needs_dots:
            product, target = _dots_product(views.pop("k"), views.pop("q"), self.target)
            yield from base.plan(product, target)
            views["dots"] = product.out

    def _gather(self, cache: View, kv_rows: View, out: View) -> Plan:
        unit = next(type for type in (I32, I16, I8) if cache.type.size % type.size == 0)
        ne0 = cache.type.row_size(cache.ne[0]) // unit.size
        cache, out = (replace(v, type=unit, ne=(ne0, *v.ne[1:]), nb=(unit.size, *v.nb[1:])) for v in (cache, out))
        rows = cache.ne[1]
        each = (self.target.hardware.binding_size - cache.slice(1, 0, 1).extent) // max(cache.nb[1], 1) + 1
        for first in range(0, rows, each):
            views = {"a": cache.slice(1, first, min(first + each, rows)), "kv_rows": kv_rows, "out": out}
            params = {"first": first, "last": rows - 1}
            yield Dispatch(
                Variant("ops/attention/gather"), ceil_div(out.elements, _THREADS), _THREADS, views, OUT, params
            )

    def _params(self, span: Part) -> dict[str, int | float]:
        scale, max_bias, softcap = self.node.unpack("3f")
        with np.errstate(all="ignore"):
            scale = float(np.float32(scale) / np.float32(softcap)) if softcap else scale
        return {
            "scale": scale,
            "softcap": softcap,
            "max_bias": max_bias,
            "heads": self.node.source(0).ne[HEADS],
            "first_head": span.first_head,
            "keys": span.keys,
            "first_key": span.first_key,
            "all_keys": self.path.keys,
            "chunk_size": self.path.chunk_size,
            "merged": int(self.path.name == "split KV"),
        }

    def _shared(self, span: Part, views: dict[str, View]) -> tuple[str | None, bool, tuple[str, ...], bool, bool]:
        """The fields of _Attention."""
        _, max_bias, softcap = self.node.unpack("3f")
        indirect = tuple(name for name in ("k", "v") if span.listed and views.get(name) is span.views[name])
        libm = self.target.profile.libm if softcap != 0 else None
        return libm, max_bias > 0, indirect, self.path.name == "tiled", self.target.unroll

    def _rows(self, span: Part, views: dict[str, View]) -> Plan:
        out, tuning, shared = views["out"], self.target.tuning, self._shared(span, views)
        first_chunk = span.first_key // self.path.chunk_size
        chunks = ceil_div(span.first_key + span.keys, self.path.chunk_size) - first_chunk
        params = self._params(span) | {"first_chunk": first_chunk, "chunks": chunks}
        if not self._fast_values:
            plain = _Attention("ops/attention/rows_plain", *shared)
            yield Dispatch(plain, ceil_div(out.elements * chunks, 64), 64, views, _WRITES, params)
            return
        key_size, value_size = 0 if "dots" in views else span.q.ne[0], out.ne[0]
        heads = self._sharing_heads(views, out.rows * chunks)
        # The stage holds a block of K or of V. Beside it are the queries, and 16 bytes for each score.
        each_key = max(2 * key_size + 16, views["v"].type.row_size(value_size)) + 16 * heads + 4
        room = self.target.hardware.workgroup_memory - 4 * heads * key_size - 64
        few = span.keys == self.path.keys <= tuning.few_keys
        block = min(tuning.few_keys_block if few else tuning.row_block, 1 << (room // each_key).bit_length() - 1)
        variant = _Rows(
            "ops/attention/rows_fast",
            *shared,
            speculative=tuning.speculate and few,
            order=self.target.profile.dot["f16"] if key_size else None,
            heads=heads,
            block=block,
            chain=min(tuning.row_chain, block),
            key_size=key_size,
            value_size=value_size,
        )
        threads = round_up(max(tuning.row_threads, heads * block, heads * value_size // 2), 32)
        # The shortest cache has a kernel of its own anyway, so its length is compiled in too.
        varying = (() if self.path.keys == tuning.few_keys else _OF_KEYS) if self._specialize else None
        yield Dispatch(variant, out.rows * chunks // heads, threads, views, _WRITES, params, varying=varying)

    def _sharing_heads(self, views: dict[str, View], groups: int) -> int:
        """How many heads go to a workgroup. They must share K, V and every bias."""
        size, heads = views["out"].ne[:2]
        if self.node.unpack("2f")[1] > 0 or ("mask" in views and views["mask"].ne[HEADS] > 1):
            return 1
        repeats = [heads // views[name].ne[HEADS] for name in ("k", "v") if name in views]
        tuning = self.target.tuning
        most = min(tuning.row_heads, groups // tuning.row_groups, 2 * tuning.row_threads // size)
        return next(count for count in range(max(most, 1), 0, -1) if all(each % count == 0 for each in repeats))

    def _tiles(self, span: Part, views: dict[str, View]) -> Plan:
        out, share, queries = views["out"], self.path.share, span.q.ne[QUERIES]
        params = self._params(span) | {"first_row": span.first_row, "share": share}
        shared, vector, tuning = self._shared(span, views), self.target.profile.vector, self.target.tuning
        fast = self._fast_keys and self._fast_values and span.keys == self.path.keys
        if fast:
            width = min(tuning.tile_width, round_up(out.ne[0], 64))
            # A share that begins inside a head adds a tile. Workgroups past a head's last tile do nothing.
            whole = span.first_row % TILE == share % TILE == queries % TILE == 0
            tiles = ceil_div(queries, TILE) + (0 if whole else ceil_div(queries, share))
            groups = ceil_div(out.ne[0], width) * out.rows // queries * tiles
            variant = _Tiles("ops/attention/tiles_fast", *shared, vector, width, tuning.tile_depth)
            yield Dispatch(variant, groups, 256, views, _WRITES, params | {"tiles": tiles})
        plain, groups = _Tiles("ops/attention/tiles_plain", *shared, vector), ceil_div(out.ne[0], TILE) * out.rows
        yield Dispatch(plain, groups, TILE, views, _WRITES, params | {"repair": int(fast)})
