"""Ops that only look at a tensor another way. They cost nothing and have no kernel."""

import math
from dataclasses import replace
from operator import index

from ggml_gpu.core.errors import expect
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.view import View
from ggml_gpu.ops.base import expect_tensors

__all__ = ["permute", "reshape", "reshape_1d", "reshape_2d", "reshape_3d", "reshape_4d", "transpose"]
__all__ += ["view_1d", "view_2d", "view_3d", "view_4d"]


def transpose(a: Tensor) -> Tensor:
    """Swaps ggml's first two axes, which are NumPy's last two."""
    return permute(a, 1, 0, 2, 3)


def permute(a: Tensor, axis0: int, axis1: int, axis2: int, axis3: int) -> Tensor:
    """Moves ggml's axis i to position axis_i."""
    expect_tensors("permute", a)
    axes = [axis0, axis1, axis2, axis3]
    expect(sorted(axes) == [0, 1, 2, 3], f"permute: the axes must be 0, 1, 2 and 3 in some order, not {axes}")
    expect(axis0 == 0 or a.view.type.block == 1, f"permute: the first axis of {a.type} is in blocks and cannot move")
    view = a.view.permuted(*(axes.index(axis) for axis in range(4)))
    return Tensor(a.device, view, max(axes[: a.ndim], default=0) + 1, a.work)


def _packed(op: str, a: Tensor, ne: tuple[int, ...], offset: int = 0) -> View:
    expect_tensors(op, a)
    ne = tuple(map(index, ne))
    expect(min(*ne, offset) >= 0, f"{op}: lengths and offsets cannot be negative")
    expect(ne[0] % a.view.type.block == 0, f"{op}: rows of {a.type} must be whole blocks of {a.view.type.block}")
    return replace(View.packed(a.view.type, ne, a.view.memory, a.view.offset + index(offset)), weight=a.view.weight)


def _reshape(a: Tensor, *ne: int) -> Tensor:
    view = _packed("reshape", a, ne)
    expect(a.view.contiguous, "reshape: the tensor is not contiguous; call cont first")
    expect(math.prod(ne) == a.view.elements, f"reshape: {a.view} does not have the elements of ne={list(ne)}")
    return Tensor(a.device, view, len(ne), a.work)


def reshape(a: Tensor, b: Tensor) -> Tensor:
    """Gives `a` the shape of `b`."""
    expect_tensors("reshape", b)
    return _reshape(a, *b.ne[: max(b.ndim, 1)])


def reshape_1d(a: Tensor, ne0: int) -> Tensor:
    return _reshape(a, ne0)


def reshape_2d(a: Tensor, ne0: int, ne1: int) -> Tensor:
    return _reshape(a, ne0, ne1)


def reshape_3d(a: Tensor, ne0: int, ne1: int, ne2: int) -> Tensor:
    return _reshape(a, ne0, ne1, ne2)


def reshape_4d(a: Tensor, ne0: int, ne1: int, ne2: int, ne3: int) -> Tensor:
    return _reshape(a, ne0, ne1, ne2, ne3)


def _view(a: Tensor, ne: tuple[int, ...], strides: tuple[int, ...], offset: int) -> Tensor:
    view = _packed("view", a, ne, offset)
    expect(all(stride >= 0 for stride in strides), "view: strides cannot be negative")
    if strides:
        outer = index(strides[-1]) * view.ne[len(strides)]
        view = replace(view, nb=(view.nb[0], *map(index, strides), outer, outer)[:4])
    end = view.offset + view.extent
    expect(end <= view.memory.size, f"view: it ends at byte {end:,} of a tensor that has {view.memory.size:,}")
    return Tensor(a.device, view, len(ne), a.work)


def view_1d(a: Tensor, ne0: int, offset: int) -> Tensor:
    """Strides and offsets are in bytes, here and in the other views."""
    return _view(a, (ne0,), (), offset)


def view_2d(a: Tensor, ne0: int, ne1: int, nb1: int, offset: int) -> Tensor:
    return _view(a, (ne0, ne1), (nb1,), offset)


def view_3d(a: Tensor, ne0: int, ne1: int, ne2: int, nb1: int, nb2: int, offset: int) -> Tensor:
    return _view(a, (ne0, ne1, ne2), (nb1, nb2), offset)


def view_4d(a: Tensor, ne0: int, ne1: int, ne2: int, ne3: int, nb1: int, nb2: int, nb3: int, offset: int) -> Tensor:
    return _view(a, (ne0, ne1, ne2, ne3), (nb1, nb2, nb3), offset)
