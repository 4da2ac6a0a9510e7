"""Which kernel the CPU takes for attention: ggml_compute_forward_flash_attn_ext_f16's choice."""

import functools
from dataclasses import replace
from typing import Literal, NamedTuple

from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.types import F16, F32
from ggml_gpu.cpu.profile import Profile, Setup

TILE = 64  # queries, and keys, to a tile of the CPU's
_MIN_SPLIT_KEYS = 512
_SHARES_PER_THREAD = 4


class Path(NamedTuple):
    name: Literal["row by row", "split KV", "tiled"]
    why: str
    keys: int
    chunk_size: int  # the keys that one CPU thread takes a row through
    share: int = 0  # if tiled: the rows that a CPU thread takes at a time

    @property
    def chunks(self) -> int:
        return ceil_div(self.keys, self.chunk_size)


def cpu_path(node: Node, cpu: Setup) -> Path:
    q, k, v, kv_rows = node.source(0), node.source(1), node.source(2), node.optional(5)
    keys, queries, threads = kv_rows.ne[0] if kv_rows else k.ne[1], q.ne[1], cpu.threads
    if cpu.profile.reference:
        why = f"profile {cpu.profile.name} has no other path"
    elif k.type != v.type or k.type not in (F16, F32):
        why = "K and V are not both f16 or both f32"
    elif queries >= TILE:
        return Path("tiled", f"there are {TILE} queries or more", keys, keys, _share(q.rows, cpu))
    elif queries > 1:
        why = f"there are several queries, but fewer than {TILE}"
    elif kv_rows or q.ne[3] > 1:
        why = "the one query has kv_rows or several streams"
    elif keys < _MIN_SPLIT_KEYS:
        why = f"the one query has fewer than {_MIN_SPLIT_KEYS} keys"
    else:
        why = f"the one query has {_MIN_SPLIT_KEYS} keys or more, which {threads} threads share"
        return Path("split KV", why, keys, ceil_div(keys, threads))
    return Path("row by row", why, keys, keys)


def _share(rows: int, cpu: Setup) -> int:
    shares = ceil_div(rows, ceil_div(rows, _SHARES_PER_THREAD * cpu.threads))
    return ceil_div(rows, cpu.threads if cpu.threads == 1 or cpu.numa else max(shares, cpu.threads))


@functools.cache
def by_vec_dot(profile: Profile) -> Profile:
    """The profile whose products all take vec_dot, as attention's scores do when it goes row by row."""
    return replace(profile, tinyblas=False, tiled=False, repack=False, amx=False)
