"""What lies between the products and attention: the ROPE of the queries and of the keys, and both cache writes."""

from ggml_gpu.core.graph import Dispatch, Graph, Node, Target, ceil_div
from ggml_gpu.core.types import F16, F32, I64
from ggml_gpu.core.view import View
from ggml_gpu.ops import rope
from ggml_gpu.plan.base import Fused, clear_of, ops_at

_THREADS = 128


def rope_and_cache(graph: Graph, index: int, target: Target) -> Fused | None:
    with_queries = ops_at(graph, index, 2) == ["rope", "rope"]
    at = index + with_queries
    if ops_at(graph, at, 3) != ["rope", "set_rows", "set_rows"] or graph.readers.get(at) != [(at + 1, 0)]:
        return None
    queries, (keys, key_write, value_write) = graph.nodes[index], graph.nodes[at : at + 3]
    k, v, tokens = keys.source(0), value_write.source(0), keys.out.ne[2]
    flat_keys = View.packed(F32, (k.ne[0] * k.ne[1], tokens), keys.out.memory, keys.out.offset)
    if not (_is_cache_write(key_write, tokens) and _is_cache_write(value_write, tokens)):
        return None
    if not _same_elements(key_write.source(0), flat_keys) or not keys.out.contiguous or v.overlaps(keys.out):
        return None
    table = rope.table_dispatch(keys, 0, tokens)
    reads = {"k": k, "v": v, "key_rows": key_write.source(1), "value_rows": value_write.source(1)}
    writes = {"out_keys": key_write.out, "out_values": value_write.out}
    if with_queries:
        alike = (queries.params, queries.sources[1:]) == (keys.params, keys.sources[1:])
        if not alike or queries.out.ne[::2] != k.ne[::2] or queries.out.ne[3] != 1:
            return None
        reads["q"], writes["out"] = queries.source(0), queries.out
    if any(view.type != F32 for name, view in reads.items() if name in "qkv"):
        return None
    views = {**reads, **writes, "table": table.views["table"]}
    for name, out in writes.items():
        own = "q" if name == "out" and reads["q"] == out else None
        if not clear_of(out, (view for other, view in views.items() if other not in (name, own))):
            return None
    if max(view.extent for view in views.values()) > target.hardware.binding_size:
        return None
    pairing = rope.Pairing.of(keys, target)
    in_place = with_queries and reads["q"] == writes["out"]
    constants = pairing.constants | {"speculative": not target.hardware.software and not in_place}
    pairs = sum(reads[name].elements for name in "qkv" if name in reads) // 2
    fused = Dispatch("ops/rope/into_cache", ceil_div(pairs, _THREADS), _THREADS, views, pairing.params, constants)
    return Fused(3 + with_queries, iter([table, fused]), (index,) * with_queries + (at + 1, at + 2))


def _same_elements(one: View, other: View) -> bool:
    return one.contiguous and (one.ne, one.memory, one.offset) == (other.ne, other.memory, other.offset)


def _is_cache_write(node: Node, tokens: int) -> bool:
    """Whether it puts a row for each token into an F16 table, in place."""
    rows, table = node.source(0), node.optional(2) or node.out
    shaped = rows.ne[1:] == (tokens, 1, 1) and rows.ne[0] % 2 == 0 and rows.dense_rows
    return shaped and table == node.out and table.type == F16 and node.source(1).type == I64
