"""ggml 1.0.0 through cffi, with no compiler."""

from importlib.resources import files

import cffi

ffi = cffi.FFI()
ffi.cdef(files(__package__).joinpath("abi.h").read_text())
