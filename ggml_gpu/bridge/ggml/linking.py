"""Hearing of a loaded library's calls to a function, through the slots that the linker fills for it."""

import ctypes
import functools
import mmap
import re
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ggml_gpu.bridge.ggml.abi import Pointer, ffi

_RTLD_DI_LINKMAP = 2
_STRINGS, _SYMBOLS, _STRINGS_SIZE = 5, 6, 10  # tags of the dynamic section
_RELOCATIONS = ((7, 8), (23, 2))  # those of each table's address and size: for data, and for calls
_RELOCATION = np.dtype([("offset", "u8"), ("kind", "u4"), ("symbol", "u4"), ("addend", "i8")])
_SYMBOL = np.dtype([("name", "u4"), ("rest", "V20")])


class _Mapping(NamedTuple):
    addresses: range
    permissions: str
    path: str


def _mappings() -> list[_Mapping]:
    if sys.platform != "linux":
        return []
    lines = (f"{line} ".split(" ", 5) for line in Path("/proc/self/maps").read_text(errors="replace").splitlines())
    return [_Mapping(range(*(int(at, 16) for at in line[0].split("-"))), line[1], line[5].strip()) for line in lines]


_opened = functools.cache(ctypes.CDLL)


def loaded_libraries(prefix: str) -> list[ctypes.CDLL]:
    """Each is the same object every time."""
    paths = {one.path for one in _mappings() if Path(one.path).name.startswith(prefix) and Path(one.path).exists()}
    return [_opened(path) for path in sorted(paths)]


def function_in(library: ctypes.CDLL, name: str, signature: str) -> Pointer:
    return ffi.cast(signature, ctypes.cast(library[name], ctypes.c_void_p).value or 0)


def redirect(library: ctypes.CDLL, name: str, replacement: Pointer) -> None:
    """Calls that the compiler or linker bound directly are not caught. The function's own address stays as it is."""
    link = ffi.new("link_map **")
    ffi.dlopen(None).dlinfo(ffi.cast("void *", library._handle), _RTLD_DI_LINKMAP, link)
    base, dynamic, entries = link[0].base, link[0].dynamic, {}
    while dynamic[0]:
        entries[dynamic[0]], dynamic = dynamic[1], dynamic + 2

    def table(tag: int, size: int, dtype: np.dtype[np.void]) -> np.ndarray[tuple[int], np.dtype[np.void]]:
        address = entries[tag] + base * (entries[tag] < base)  # glibc has made it absolute
        return np.frombuffer(ffi.buffer(ffi.cast("char *", address), size), dtype)

    strings = table(_STRINGS, entries[_STRINGS_SIZE], np.dtype("V1")).tobytes()
    places = [found.start() for found in re.finditer(re.escape(name.encode()) + b"\0", strings)]
    for start, size in _RELOCATIONS:
        if start in entries:
            relocations = table(start, entries[size], _RELOCATION)
            symbols = table(_SYMBOLS, (int(relocations["symbol"].max()) + 1) * _SYMBOL.itemsize, _SYMBOL)
            for offset in relocations["offset"][np.isin(symbols["name"][relocations["symbol"]], places)].tolist():
                _write(base + offset, replacement)


def _write(address: int, pointer: Pointer) -> None:
    libc, page = ffi.dlopen(None), ffi.cast("void *", address & -mmap.PAGESIZE)
    is_locked = any(address in one.addresses and "w" not in one.permissions for one in _mappings())
    if is_locked and libc.mprotect(page, mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_WRITE):
        return
    ffi.cast("void **", address)[0] = pointer
    if is_locked:
        libc.mprotect(page, mmap.PAGESIZE, mmap.PROT_READ)
