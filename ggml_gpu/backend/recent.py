"""A cache that is trimmed when its owner has time."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import TypeVar

_Source = TypeVar("_Source")
_Value = TypeVar("_Value")


class Recent(OrderedDict[Hashable, _Value]):
    def fetch(self, key: Hashable, make: Callable[[_Source], _Value], source: _Source) -> _Value:
        if (value := self.get(key)) is None:
            value = self[key] = make(source)
        self.move_to_end(key)
        return value

    def trim(self, limit: int) -> None:
        """Forgets what has gone unused for longest."""
        while len(self) > limit:
            self.popitem(last=False)
