"""Cutting an op whose views are too large for one binding into pieces that fit."""

from collections.abc import Iterator, Mapping, Sequence

from ggml_gpu.graph import Target
from ggml_gpu.ops.base import require
from ggml_gpu.view import View

ROWS = (1, 2, 3)
ELEMENTS = (0, 1, 2, 3)


def fitting(views: Mapping[str, View], axes: Sequence[int], target: Target) -> Iterator[Mapping[str, View]]:
    """Halves the views along `axes` until each fits. A view shorter than "out" repeats along that axis."""
    limit = target.hardware.binding_size
    largest = max(views.values(), key=lambda view: max(view.extent, view.packed_size))
    if max(largest.extent, largest.packed_size) <= limit:
        yield views
        return
    axis = max(axes, key=lambda axis: (largest.blocks[axis] - 1) * (largest.nb[axis] + 1))
    require(largest.blocks[axis] > 1, f"a row of {largest} is larger than this adapter's limit of {limit:,} bytes")
    length = views["out"].ne[axis]
    # Cuts fall between blocks, and between the repeats of a shorter view.
    periods = [view.ne[axis] for view in views.values() if view.ne[axis] < length]
    period = max([1, *periods, *(view.type.block for view in views.values() if axis == 0)])
    middle = length // period // 2 * period
    for start, stop in ((0, middle), (middle, length)):
        half = {name: v.slice(axis, start, stop) if v.ne[axis] == length else v for name, v in views.items()}
        yield from fitting(half, axes, target)
