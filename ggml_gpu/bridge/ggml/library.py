"""A loaded ggml, of the one version whose tables we know."""

import ctypes
import functools
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ggml_gpu.bridge.ggml.abi import Pointer, ffi, text_of
from ggml_gpu.bridge.ggml.callbacks import callback
from ggml_gpu.bridge.ggml.linking import function_in
from ggml_gpu.core.errors import UnsupportedError

VERSION = "1.0.0"
VIEW_OPS = frozenset({"none", "view", "reshape", "permute", "transpose"})
INPUT, OUTPUT, COMPUTE = 1, 2, 16  # flags of a tensor
WEIGHTS, TRANSIENT = 1, 2  # usages of a buffer. ggml calls the second COMPUTE

_log_listeners: list[Callable[[int, str], object]] = []


def _hear(level: int, text: Pointer, _: Pointer) -> None:
    for listener in _log_listeners[-1:]:
        listener(level, text_of(text))


_log = callback("log_callback", _hear, None)


class Library:
    """A loaded ggml, and what it links to. `declared` has the functions of abi.h. It is never unloaded."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._op_name = functools.lru_cache(1024)(self._described)
        self.function = functools.cache(self._function)
        self._op_numbers: dict[str, int] = {}
        self._symbols = ctypes.CDLL(str(path))
        self.declared: Any = ffi.dlopen(str(path))
        # Releases of ggml move the slots of its tables without changing their API version.
        found = text_of(self.declared.ggml_version()) if hasattr(self._symbols, "ggml_version") else "of 2024 or before"
        if found != VERSION:
            raise UnsupportedError(f"{path} has ggml {found}; ggml_gpu works with ggml {VERSION} alone")
        if self.declared.ggml_tensor_overhead() != ffi.sizeof("tensor") + 32:
            raise UnsupportedError(f"{path} has a ggml {VERSION} that was built with tensors of another size")

    def op_name(self, op: int, params: bytes) -> str:
        """ggml_op_desc in lower case. A unary or gated op has its own name, which its parameters tell."""
        return self._op_name(op, params[:4])

    def _described(self, op: int, params: bytes) -> str:
        return text_of(self.declared.ggml_op_desc(ffi.new("tensor *", {"op": op, "op_params": params}))).lower()

    def op_number(self, name: str) -> int:
        """That of an op which every release has. They renumber their ops without changing their API version."""
        if name not in self._op_numbers:
            self._op_numbers[name] = next(op for op in itertools.count() if self.op_name(op, b"") == name)
        return self._op_numbers[name]

    def _function(self, name: str, signature: str) -> Pointer:
        return function_in(self._symbols, name, signature)

    def extension(self, registry: Pointer, name: str, signature: str) -> Pointer:
        """A function that a backend offers beside its tables, or NULL."""
        return ffi.cast(signature, self.declared.ggml_backend_reg_get_proc_address(registry, name.encode()))

    @contextmanager
    def logging_to(self, listener: Callable[[int, str], object], of: str = "ggml") -> Iterator[None]:
        """Borrows ggml's log, or llama.cpp's, which includes it, from the program that owns it."""
        owner, data = ffi.new("log_callback *"), ffi.new("void **")
        set_log = getattr(self.declared, f"{of}_log_set")
        getattr(self.declared, f"{of}_log_get")(owner, data)
        _log_listeners.append(listener)
        set_log(_log, ffi.NULL)
        try:
            yield
        finally:
            set_log(owner[0], data[0])
            _log_listeners.remove(listener)
