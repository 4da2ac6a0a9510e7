"""Skipping work whose result is still in scratch: the rope table of every layer, or activations quantized twice."""

from collections.abc import Hashable, Iterator, Sequence

from ggml_gpu.core.dispatch import Dispatch
from ggml_gpu.plan.schedule import any_overlap


def recipe(dispatch: Dispatch) -> Hashable:
    """All that decides a dispatch's result, but for where its views lie and what they hold."""
    layouts = tuple((name, view.type, view.ne, view.nb) for name, view in dispatch.views.items())
    return dispatch.variant, layouts, repr(dispatch.params)  # as text, in which -0.0 is not 0.0


class Repeats:
    """It is shown each dispatch in turn."""

    def __init__(self) -> None:
        self._held: list[Dispatch] = []

    def skips(self, dispatch: Dispatch) -> bool:
        if dispatch.reusable and any(
            one.views == dispatch.views and recipe(one) == recipe(dispatch) for one in self._held
        ):
            return True
        written = dispatch.written
        self._held = [one for one in self._held if not any_overlap(written, list(one.views.values()))]
        if dispatch.reusable:
            self._held.append(dispatch)
        return False


def shareable(dispatches: Sequence[Dispatch]) -> Iterator[int]:
    """The reusable dispatches whose result may be taken from earlier graphs, and left for later ones.

    No other dispatch here writes any of their views' bytes, or their scratch.
    """
    for index, dispatch in enumerate(dispatches):
        if dispatch.reusable:
            scratch = dispatch.written[0].memory
            others = [other.views[name] for other in dispatches if other is not dispatch for name in other.writes]
            clean = not any(view.memory is scratch for view in others) and not any_overlap(others, dispatch.read)
            if clean and not any(view.memory.scratch for view in dispatch.read):
                yield index
