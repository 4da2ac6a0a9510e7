"""Cutting an op whose views are too large for one binding into pieces that fit."""

import math
from collections.abc import Iterator, Sequence

from ggml_gpu.core.dispatch import Views
from ggml_gpu.core.errors import require
from ggml_gpu.core.view import View
from ggml_gpu.ops.target import Target

ROWS = (1, 2, 3)
ELEMENTS = (0, 1, 2, 3)


def fitting(views: Views, axes: Sequence[int], target: Target) -> Iterator[Views]:
    """Halves the views along `axes` until each fits. A view shorter than "out" repeats along that axis."""
    return (piece for piece, _ in placed(views, axes, target))


def placed(
    views: Views, axes: Sequence[int], target: Target, origin: tuple[int, ...] = (0, 0, 0, 0)
) -> Iterator[tuple[Views, tuple[int, ...]]]:
    """As `fitting`, with the index in the whole of each piece's first element."""
    cut = next_cut(views, axes, target)
    if cut is None:
        yield views, origin
        return
    _, axis = cut
    for half, start in halves(views, axis, views["out"].ne[axis]):
        yield from placed(half, axes, target, (*origin[:axis], origin[axis] + start, *origin[axis + 1 :]))


def next_cut(views: Views, axes: Sequence[int], target: Target) -> tuple[str, int] | None:
    """The name of the largest view and the axis that spans most of it, unless all fit."""
    limit = target.hardware.binding_size
    name = max(views, key=lambda name: footprint(views[name]))
    view = views[name]
    if footprint(view) <= limit:
        return None
    axis = max(axes, key=lambda axis: (view.blocks[axis] - 1) * (view.nb[axis] + 1))
    require(view.blocks[axis] > 1, f"a row of {view} is larger than this adapter's limit of {limit:,} bytes")
    return name, axis


def footprint(view: View) -> int:
    """Its extent, or more if its elements overlap, which keeps their count within 32 bits."""
    return max(view.extent, view.packed_size)


def halves(views: Views, axis: int, length: int) -> Iterator[tuple[Views, int]]:
    """The halves of the views that have this length, and where each starts. Shorter views stay whole."""
    # Cuts fall between blocks, and between the repeats of a shorter view.
    periods = [view.ne[axis] for view in views.values() if view.ne[axis] < length]
    period = math.lcm(*periods, *(view.type.block for view in views.values() if axis == 0))
    middle = length // period // 2 * period
    require(middle, "the operands cannot be cut to this adapter's limit on a binding")
    for start, stop in ((0, middle), (middle, length)):
        yield {name: v.slice(axis, start, stop) if v.ne[axis] == length else v for name, v in views.items()}, start
