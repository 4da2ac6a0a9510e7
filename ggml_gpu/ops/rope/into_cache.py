"""One kernel for a layer's ropes and its two writes to the KV cache."""

from dataclasses import dataclass

from ggml_gpu.core.dispatch import Dispatch, Plan
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.types import F16, F32, I64
from ggml_gpu.core.view import View
from ggml_gpu.ops.rope.plan import table_dispatch, turning
from ggml_gpu.ops.target import Target

_THREADS = 128


@dataclass(frozen=True)
class RopeIntoCache:
    keys: Node  # a rope, whose result only `key_write` reads
    key_write: Node
    value_write: Node
    queries: Node | None = None  # another rope

    @property
    def _reads(self) -> dict[str, View]:
        views = {"k": self.keys.source(0), "v": self.value_write.source(0)}
        views |= {"key_rows": self.key_write.source(1), "value_rows": self.value_write.source(1)}
        return views | ({"q": self.queries.source(0)} if self.queries else {})

    @property
    def _writes(self) -> dict[str, View]:
        views = {"out_keys": self.key_write.out, "out_values": self.value_write.out}
        return views | ({"out": self.queries.out} if self.queries else {})

    @property
    def _in_place(self) -> bool:
        return self.queries is not None and self.queries.source(0) == self.queries.out

    def is_possible(self, target: Target) -> bool:
        keys, queries, reads, writes = self.keys, self.queries, self._reads, self._writes
        size, heads, tokens, _ = keys.out.ne
        if not (_is_cache_write(self.key_write, tokens) and _is_cache_write(self.value_write, tokens)):
            return False
        rows = self.key_write.source(0)
        whole = rows.ne[0] == size * heads and (rows.offset, rows.elements) == (keys.out.offset, keys.out.elements)
        if not (whole and rows.contiguous and keys.out.contiguous):
            return False
        if queries:
            alike = (queries.params, queries.sources[1:]) == (keys.params, keys.sources[1:])
            if not alike or (queries.out.ne[0], *queries.out.ne[2:]) != (size, tokens, 1):
                return False
        if any(reads[name].type != F32 for name in "qkv" if name in reads):
            return False
        views = reads | writes
        for name, out in writes.items():
            own = "q" if name == "out" and self._in_place else None
            if any(view.overlaps(out) for other, view in views.items() if other not in (name, own)):
                return False
        # The table is no larger than the keys.
        return max(view.extent for view in (keys.out, *views.values())) <= target.hardware.binding_size

    def plan(self, target: Target) -> Plan:
        reads, writes, tokens = self._reads, self._writes, self.keys.out.ne[2]
        table = table_dispatch(self.keys, 0, tokens)
        yield table
        speculative = target.tuning.speculate and not self._in_place
        variant, params = turning("ops/rope/into_cache", self.keys, target, speculative)
        views = {**reads, **writes, "table": table.views["table"]}
        pairs = sum(reads[name].elements for name in "qkv" if name in reads) // 2
        varying = () if target.specialize and tokens == 1 else None
        yield Dispatch(variant, ceil_div(pairs, _THREADS), _THREADS, views, tuple(writes), params, varying=varying)


def _is_cache_write(node: Node, tokens: int) -> bool:
    """Whether it puts a row for each token into an F16 table, in place."""
    rows, table = node.source(0), node.optional(2) or node.out
    shaped = rows.ne[1:] == (tokens, 1, 1) and rows.ne[0] % 2 == 0 and rows.dense_rows
    return shaped and table == node.out and table.type == F16 and node.source(1).type == I64
