"""A product of views, and cutting it into pieces that fit the adapter."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ggml_gpu.core.dispatch import Dispatch
from ggml_gpu.core.integers import round_up
from ggml_gpu.core.view import View
from ggml_gpu.ops.copy import copy_bits
from ggml_gpu.ops.matmul.epilogue import NO_EPILOGUE, Epilogue
from ggml_gpu.ops.target import Target

_WIDEST_TILE = 128


@dataclass(frozen=True)
class Product:
    """a has M rows and b has N rows ("columns"), each of K elements. a repeats over b's batches."""

    a: View
    b: View
    out: View
    epilogue: Epilogue = field(default=NO_EPILOGUE, kw_only=True)

    @property
    def k(self) -> int:
        return self.a.ne[0]

    @property
    def m(self) -> int:
        return self.a.ne[1]

    @property
    def n(self) -> int:
        return self.b.ne[1]

    @property
    def batches(self) -> int:
        return self.b.ne[2] * self.b.ne[3]

    @property
    def result(self) -> dict[str, View]:
        """What a kernel that stores results binds for that."""
        return {"out": self.out}

    @property
    def params(self) -> dict[str, int]:
        """Those that go with `result`."""
        return {}

    @property
    def views(self) -> dict[str, View]:
        return {"a": self.a, "b": self.b, **self.result}

    @property
    def widest_tile(self) -> int:
        return _WIDEST_TILE

    def part(self, rows: range, columns: range) -> "Product":
        some = self if len(rows) == self.m else self.rows(rows.start, rows.stop)
        return some if len(columns) == self.n else some.columns(columns.start, columns.stop)

    def rows(self, start: int, stop: int) -> "Product":
        return replace(self, a=self.a.slice(1, start, stop), out=self.out.slice(0, start, stop))

    def columns(self, start: int, stop: int) -> "Product":
        return replace(self, b=self.b.slice(1, start, stop), out=self.out.slice(1, start, stop))

    def halves(self, by_rows: bool) -> tuple["Product", "Product"]:
        """Cuts between batches if there are several, and otherwise between rows or columns."""
        for axis in (3, 2):
            length = self.b.ne[axis]
            if length > 1:
                repeats = length // self.a.ne[axis] if self.a.ne[axis] > 1 else 1
                middle = length // repeats // 2 * repeats
                return self._batches(axis, 0, middle, repeats), self._batches(axis, middle, length, repeats)
        return self.matrix_halves(by_rows)

    def matrix_halves(self, by_rows: bool) -> tuple["Product", "Product"]:
        cut, length = (self.rows, self.m) if by_rows else (self.columns, self.n)
        middle = round_up(length // 2, _WIDEST_TILE if length > _WIDEST_TILE else 1)
        return cut(0, middle), cut(middle, length)

    def _batches(self, axis: int, start: int, stop: int, repeats: int) -> "Product":
        a = self.a.slice(axis, start // repeats, stop // repeats) if self.a.ne[axis] > 1 else self.a
        return replace(self, a=a, b=self.b.slice(axis, start, stop), out=self.out.slice(axis, start, stop))


class Scratch(NamedTuple):
    """The bytes of the largest scratch view that a kernel needs for each operand."""

    a: int = 0
    b: int = 0
    out: int = 0


def pieces(
    product: Product, target: Target, scratch: Callable[[Product], Scratch]
) -> Iterator[tuple[list[Dispatch], Product]]:
    """Each piece, after the copies that gather an operand into scratch if its strides spread it past a binding."""
    for piece in _pieces(product, target, scratch):
        gathering: list[Dispatch] = []
        a, b = piece.a, piece.b
        if a.extent > target.hardware.binding_size:
            piece = replace(piece, a=_gathered(a, "gathered a", gathering, target))
        if b.extent > target.hardware.binding_size:
            piece = replace(piece, b=_gathered(b, "gathered b", gathering, target))
        yield gathering, piece


def _gathered(view: View, scratch: str, copies: list[Dispatch], target: Target) -> View:
    order = (0, 1, 2, 3) if view.dense_rows else (1, 0, 2, 3)  # keeps the dense axis dense
    turned = view.permuted(*order)
    gathered = View.packed(view.type, turned.ne, scratch=scratch)
    copies += copy_bits(turned, gathered, target)
    return gathered.permuted(*order)


def _pieces(product: Product, target: Target, scratch: Callable[[Product], Scratch]) -> Iterator[Product]:
    binding, limit, needs = target.hardware.binding_size, target.scratch_size, scratch(product)
    out_too_large = product.out.extent > binding or needs.out > limit
    if product.b.rows > 1 and (out_too_large or product.b.packed_size > binding or needs.b > limit):
        halves = product.halves(by_rows=False)
    elif product.a.rows > 1 and (out_too_large or product.a.packed_size > binding or needs.a > limit):
        halves = product.halves(by_rows=True)
    else:
        yield product
        return
    for half in halves:
        yield from _pieces(half, target, scratch)
