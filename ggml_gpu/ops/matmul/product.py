"""A product of views, and cutting it into pieces that fit the adapter."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from ggml_gpu.core.graph import Dispatch, Target, round_up
from ggml_gpu.core.view import View
from ggml_gpu.ops.base import Plan
from ggml_gpu.ops.copy import copy_bits

_MAX_SCRATCH = 128 << 20
_WIDEST_TILE = 128


@dataclass(frozen=True)
class Product:
    """a has M rows and b has N rows ("columns"), each of K elements. a repeats over b's batches."""

    a: View
    b: View
    out: View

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
    def views(self) -> dict[str, View]:
        return {"a": self.a, "b": self.b, "out": self.out}

    @property
    def widest_tile(self) -> int:
        return _WIDEST_TILE

    def completed(self, dispatch: Dispatch) -> Dispatch:
        """A dispatch of this product, with whatever more a subclass has to tell the kernels."""
        return dispatch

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
        return Product(a, self.b.slice(axis, start, stop), self.out.slice(axis, start, stop))


class Scratch(NamedTuple):
    """The bytes of the largest scratch view that a kernel needs for each operand."""

    a: int = 0
    b: int = 0
    out: int = 0


def scratch_limit(target: Target) -> int:
    return min(_MAX_SCRATCH, target.hardware.binding_size)


def in_pieces(
    product: Product, target: Target, scratch: Callable[[Product], Scratch], plan: Callable[[Product], Plan]
) -> Plan:
    """Plans each piece. An operand whose strides spread it past a binding is first gathered into scratch."""
    for piece in _pieces(product, target, scratch):
        for name in ("a", "b"):
            view = piece.views[name]
            if view.extent > target.hardware.binding_size:
                order = (0, 1, 2, 3) if view.dense_rows else (1, 0, 2, 3)  # keeps the dense axis dense
                turned = view.permuted(*order)
                gathered = View.packed(view.type, turned.ne, scratch=f"gathered {name}")
                yield from copy_bits(turned, gathered, target)
                piece = replace(piece, **{name: gathered.permuted(*order)})
        yield from map(piece.completed, plan(piece))


def _pieces(product: Product, target: Target, scratch: Callable[[Product], Scratch]) -> Iterator[Product]:
    binding, limit, needs = target.hardware.binding_size, scratch_limit(target), scratch(product)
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
