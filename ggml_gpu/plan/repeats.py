"""Dropping work whose result is still in scratch: the rope table of every layer, or activations quantized twice."""

from dataclasses import dataclass, replace

from ggml_gpu.core.graph import Dispatch
from ggml_gpu.core.view import Memory, View
from ggml_gpu.ops.base import Plan


@dataclass
class _Held:
    recipe: Dispatch  # what filled the scratch, less the view that it filled
    memories: list[Memory]  # that stand for this result; a program gives all of one name the same buffer

    def is_spoilt_by(self, name: str, view: View) -> bool:
        if view.memory.scratch == self.memories[0].scratch:
            return view.memory not in self.memories
        return name.startswith("out") and any(map(view.overlaps, self.recipe.views.values()))


def without_repeats(plan: Plan) -> Plan:
    held: list[_Held] = []
    for dispatch in plan:
        made = None
        if dispatch.prepares:
            inputs = {name: view for name, view in dispatch.views.items() if name != dispatch.prepares}
            made = _Held(replace(dispatch, views=inputs), [dispatch.views[dispatch.prepares].memory])
            if same := next((earlier for earlier in held if earlier.recipe == made.recipe), None):
                same.memories += made.memories
                continue
        held = [one for one in held if not any(one.is_spoilt_by(*named) for named in dispatch.views.items())]
        if made:
            held.append(made)
        yield dispatch
