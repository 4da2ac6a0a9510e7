"""Reading ggml's tensors. They are read as whole structs, as field by field is too slow for a token."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.bridge.ggml.abi import Pointer, ffi, text_of
from ggml_gpu.bridge.ggml.library import COMPUTE, VIEW_OPS, Library
from ggml_gpu.core.errors import UnsupportedError
from ggml_gpu.core.graph import Node
from ggml_gpu.core.types import BY_ID, Type
from ggml_gpu.core.view import Memory, View

Integers = NDArray[np.int64]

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
_NAME, _NAME_OFFSET = np.dtype("S64"), ffi.offsetof("tensor", "name")


def tensors_at(addresses: Integers) -> NDArray[np.void]:
    """Copies of the structs."""
    return _gathered(addresses, TENSOR)


def names_at(addresses: Integers) -> NDArray[np.bytes_]:
    return _gathered(addresses + _NAME_OFFSET, _NAME)


def _gathered(addresses: Integers, dtype: np.dtype[Any]) -> NDArray[Any]:
    if not len(addresses):
        return np.empty(0, dtype)
    lowest = int(addresses.min())
    places = addresses - lowest
    everywhere = np.ndarray(int(places.max()) + 1, f"V{dtype.itemsize}", MEMORY[lowest:], strides=(1,))
    return everywhere[places].view(dtype)


def array_at(pointer: Pointer, count: int, dtype: type) -> NDArray[Any]:
    """Not a copy."""
    return np.frombuffer(ffi.buffer(pointer, count * np.dtype(dtype).itemsize), dtype)


def values_of(library: Library, tensor: Pointer, dtype: type) -> NDArray[Any]:
    """A flat copy of a contiguous tensor on any device."""
    data = np.empty(library.declared.ggml_nbytes(tensor), np.uint8)
    library.declared.ggml_backend_tensor_get(tensor, ffi.from_buffer(data), 0, len(data))
    return data.view(dtype)


def use_counts(cgraph: Pointer) -> tuple[Integers, Integers]:
    """The tensors of the whole graph, of which this may be a part, and how often each is a source."""
    size = cgraph.visited.size if cgraph.use_counts else 0
    taken = np.unpackbits(array_at(cgraph.visited.used, -(-size // 8), np.uint8), None, size, "little").view(bool)
    return array_at(cgraph.visited.keys, size, np.int64)[taken], array_at(cgraph.use_counts, size, np.int32)[taken]


def is_work(op: str, flags: int, ne: Iterable[int]) -> bool:
    return op not in VIEW_OPS and bool(flags & COMPUTE) and 0 not in ne


def label_of(address: int | Pointer) -> str:
    return text_of(ffi.cast("tensor *", address).name)


def type_numbered(number: int) -> Type:
    if number not in BY_ID:
        raise UnsupportedError(f"a tensor has the unknown type {number}")
    return BY_ID[number]


def op_of(tensor: Pointer, library: Library) -> str:
    return library.op_name(tensor.op, ffi.buffer(tensor.op_params, 4)[:])


def read_node(address: int | Pointer, library: Library, weighted: bool = False) -> Node:
    """The types, shapes and parameters of one op. With `weighted`, its first source is a weight, or views one."""
    tensor = ffi.cast("tensor *", address)
    sources = [_view(source) if source else None for source in tensor.src]
    while sources and not sources[-1]:
        sources.pop()
    if weighted and sources[0]:
        sources[0] = replace(sources[0], weight=_view(tensor.src[0].view_src or tensor.src[0]))
    return Node(op_of(tensor, library), _view(tensor), tuple(sources), ffi.buffer(tensor.op_params)[:])


def _view(tensor: Pointer) -> View:
    return View(type_numbered(tensor.type), tuple(tensor.ne), tuple(tensor.nb), Memory(0), tensor.view_offs)
