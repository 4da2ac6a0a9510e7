"""The declarations of ggml 1.0.0, for cffi, with no compiler."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeAlias

import cffi

Pointer: TypeAlias = Any  # of cffi, whose fields are known only at run time

ffi: Any = cffi.FFI()
ffi.cdef(files(__package__).joinpath("abi.h").read_text())


def text_of(pointer: Pointer) -> str:
    return bytes(ffi.string(pointer)).decode(errors="backslashreplace")


def address_of(pointer: Pointer) -> int:
    return int(ffi.cast("uintptr_t", pointer))


def file_holding(pointer: Pointer) -> Path | None:
    """The library in which some code or static data lies."""
    found = ffi.new("dl_info *")
    return Path(os.fsdecode(ffi.string(found.file))) if ffi.dlopen(None).dladdr(pointer, found) else None
