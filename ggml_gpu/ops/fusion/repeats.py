"""Dropping work whose result is still in scratch: the rope table of every layer, or activations quantized twice."""

from dataclasses import replace

from ggml_gpu.graph import Dispatch
from ggml_gpu.ops.base import Plan
from ggml_gpu.view import View


def without_repeats(plan: Plan) -> Plan:
    held: dict[str | None, Dispatch] = {}  # by the scratch's name: what filled it
    for dispatch in plan:
        if dispatch.prepares:
            name = dispatch.views[dispatch.prepares].memory.scratch
            if name in held and _recipe(held[name]) == _recipe(dispatch):
                # Every Memory of one name gets the same buffer, so later dispatches find the earlier result.
                continue
        written = [view for key, view in dispatch.views.items() if key.startswith("out") or key == dispatch.prepares]
        held = {name: maker for name, maker in held.items() if not _spoils(written, maker)}
        if dispatch.prepares:
            held[name] = dispatch
        yield dispatch


def _recipe(dispatch: Dispatch) -> Dispatch:
    return replace(dispatch, views={key: view for key, view in dispatch.views.items() if key != dispatch.prepares})


def _spoils(written: list[View], maker: Dispatch) -> bool:
    return any(
        out.overlaps(view) or (out.memory.scratch and out.memory.scratch == view.memory.scratch)
        for out in written
        for view in maker.views.values()
    )
