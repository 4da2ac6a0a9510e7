"""Skipping work whose result is still in scratch: the rope table of every layer, or activations quantized twice."""

from collections.abc import Hashable, Iterator, Sequence

from ggml_gpu.core.dispatch import Dispatch
from ggml_gpu.core.types import I32
from ggml_gpu.core.view import Memory


def recipe(dispatch: Dispatch) -> Hashable:
    """All that decides a dispatch's result, but for where its views lie and what they hold."""
    layouts = tuple((name, view.type, view.ne, view.nb) for name, view in dispatch.views.items())
    return dispatch.variant, layouts, repr(dispatch.params)  # as text, in which -0.0 is not 0.0


class Repeats:
    """It is shown each dispatch in turn."""

    def __init__(self) -> None:
        self._held: dict[Memory, Dispatch] = {}  # by the scratch that holds its result

    def skips(self, dispatch: Dispatch) -> bool:
        written = dispatch.written
        held = self._held.get(written[0].memory) if dispatch.reusable else None
        if held and held.views == dispatch.views and recipe(held) == recipe(dispatch):
            return True
        for scratch, one in list(self._held.items()):
            for view in written:
                if view.memory is scratch or any(map(view.overlaps, one.views.values())):
                    del self._held[scratch]
                    break
        if dispatch.reusable:
            self._held[written[0].memory] = dispatch
        return False


def shareable(dispatches: Sequence[Dispatch]) -> Iterator[int]:
    """The reusable dispatches whose result may also serve other layers.

    They read only weights and positions, since activations differ in every layer, and they alone write their scratch.
    """
    for index, dispatch in enumerate(dispatches):
        if dispatch.reusable and all(view.weight or view.type == I32 for view in dispatch.read):
            scratch = dispatch.written[0].memory
            if sum(view.memory is scratch for one in dispatches for view in one.written) == 1:
                yield index
