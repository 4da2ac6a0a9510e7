"""ggml's tensor types: their ids and block sizes."""

from dataclasses import dataclass

import gguf

from ggml_gpu.core.errors import ArgumentError


@dataclass(frozen=True, eq=False)
class Type:
    name: str
    id: int
    block: int  # elements in a block
    size: int  # bytes in a block

    @property
    def dtype(self) -> str | None:
        """The NumPy type of one element, if there is one."""
        return _DTYPES.get(self.name)

    def row_size(self, elements: int) -> int:
        return elements // self.block * self.size


_DTYPES = {
    "f16": "float16",
    "f32": "float32",
    "f64": "float64",
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
}

_FROM_GGUF = [Type(kind.name.lower(), int(kind), *sizes) for kind, sizes in gguf.GGML_QUANT_SIZES.items()]
# Where ggml 1.0.0 is ahead of the gguf package, or disagrees with it.
_FROM_GGML = [Type("q8_1", 9, 32, 36), Type("q2_0", 42, 64, 18), Type("f8_e4m3", 43, 1, 1)]

BY_ID = {type.id: type for type in _FROM_GGUF + _FROM_GGML if type.id <= 43}
BY_NAME = {type.name: type for type in BY_ID.values()}
BY_DTYPE = {type.dtype: type for type in BY_ID.values() if type.dtype}

F32, F16, I8, I16, I32, I64 = (BY_NAME[name] for name in ("f32", "f16", "i8", "i16", "i32", "i64"))


def type_named(name: str) -> Type:
    if name.lower() not in BY_NAME:
        raise ArgumentError(f"unknown tensor type {name!r}; the types are {', '.join(BY_NAME)}")
    return BY_NAME[name.lower()]
