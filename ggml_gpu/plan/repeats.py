"""Skipping work whose result is still in scratch: the rope table of every layer, or activations quantized twice."""

from collections import Counter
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
        for written in dispatch.written if self._held else ():
            self._held = [one for one in self._held if not any(map(written.overlaps, one.views.values()))]
        if dispatch.reusable:
            self._held.append(dispatch)
        return False


def shareable(dispatches: Sequence[Dispatch]) -> Iterator[int]:
    """The reusable dispatches whose result may be taken from earlier graphs, and left for later ones.

    No other dispatch here writes any of their views' bytes, or their scratch.
    """
    written = [dispatch.views[name] for dispatch in dispatches for name in dispatch.writes]
    writers = Counter([view.memory for view in written])
    for index, dispatch in enumerate(dispatches):
        if dispatch.reusable and writers[dispatch.written[0].memory] == 1:
            inputs = dispatch.read
            if not any(view.memory.scratch for view in inputs) and not any_overlap(inputs, written):
                yield index
