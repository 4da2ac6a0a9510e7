"""Reading ggml's tensors. They are read as whole structs, as field by field is too slow for a token."""

import sys
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.backend.arenas import Arenas
from ggml_gpu.bridge.ggml.abi import Pointer, address_of, ffi, text_of
from ggml_gpu.bridge.ggml.library import VIEW_OPS, Library
from ggml_gpu.core.errors import UnsupportedError
from ggml_gpu.core.graph import Node
from ggml_gpu.core.types import BY_ID, Type
from ggml_gpu.core.view import Memory, View

OUTPUT, COMPUTE = 2, 16  # flags of a tensor

# All of the process's memory, so that an address is an index.
MEMORY = memoryview(ffi.buffer(ffi.cast("char *", 0), sys.maxsize))

_FIELDS = {
    "type": "i4",
    "buffer": "i8",
    "ne": "4i8",
    "nb": "4i8",
    "op": "i4",
    "op_params": "16i4",
    "flags": "i4",
    "src": "10i8",
    "view_src": "i8",
    "view_offs": "i8",
    "data": "i8",
}
TENSOR = np.dtype(
    {
        "names": list(_FIELDS),
        "formats": list(_FIELDS.values()),
        "offsets": [ffi.offsetof("tensor", name) for name in _FIELDS],
    }
)


def tensors_at(addresses: NDArray[np.int64]) -> NDArray[np.void]:
    """Copies of the structs."""
    if not len(addresses):
        return np.empty(0, TENSOR)
    lowest = int(addresses.min())
    places = addresses - lowest
    everywhere = np.ndarray(int(places.max()) + 1, f"V{TENSOR.itemsize}", MEMORY[lowest:], strides=(1,))
    return everywhere[places].view(TENSOR)


def is_work(op: str, flags: int, ne: Iterable[int]) -> bool:
    return op not in VIEW_OPS and bool(flags & COMPUTE) and 0 not in ne


def label_of(address: int) -> str:
    return text_of(ffi.cast("tensor *", address).name)


def type_numbered(number: int) -> Type:
    if number not in BY_ID:
        raise UnsupportedError(f"a tensor has the unknown type {number}")
    return BY_ID[number]


def read_node(address: int, library: Library, arenas: Arenas) -> Node:
    """One op that ggml asks about."""
    tensor = ffi.cast("tensor *", address)
    sources = [_view(source, arenas) if source else None for source in tensor.src]
    while sources and not sources[-1]:
        sources.pop()
    params = ffi.buffer(tensor.op_params)[:]
    return Node(library.op_name(tensor.op, params), _view(tensor, arenas), tuple(sources), params)


def _view(tensor: Pointer, arenas: Arenas) -> View:
    address = address_of(tensor.data)
    arena = arenas.holding(address)
    memory, offset = arenas.locate(address) if arena else (Memory(0), tensor.view_offs)
    view = View(type_numbered(tensor.type), tuple(tensor.ne), tuple(tensor.nb), memory, offset)
    if arena and arena.holds_weights():
        return replace(view, weight=_view(tensor.view_src, arenas).weight if tensor.view_src else view)
    return view
