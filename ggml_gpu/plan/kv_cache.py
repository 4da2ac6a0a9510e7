"""Fusing what lies between a layer's products and its attention: the ropes, and the writes to the KV cache."""

from collections.abc import Iterator

from ggml_gpu.ops.rope.into_cache import RopeIntoCache
from ggml_gpu.ops.target import Target
from ggml_gpu.plan.schedule import Fusion, Schedule


def rope_into_cache(schedule: Schedule, index: int, target: Target) -> Iterator[Fusion]:
    """It is tried at the later of two writes, when everything that either needs has been computed."""
    earlier = next(schedule.nearby(index, "set_rows", -1), None)
    if earlier is None:
        return
    nodes = schedule.nodes
    for key_write, value_write in ((earlier, index), (index, earlier)):
        keys = schedule.producer(key_write, 0)
        if keys is None or nodes[keys].op != "rope" or schedule.sole_reader(keys) is None:
            continue
        writes = [key_write, value_write]
        for queries in [*([at] for at in schedule.nearby(index, "rope", -1) if at != keys), []]:
            fused = RopeIntoCache(*(nodes[at] for at in (keys, *writes, *queries)))
            if fused.is_possible(target):
                yield Fusion([keys, *writes, *queries], fused.plan(target), writes + queries)
