"""The forms in which shaders/arith can do IEEE arithmetic."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Arithmetic:
    """How each operation is done. The defaults are the integer form, which trusts no float instruction."""

    # "native" and "f64" also use the adapter's own add, multiply and conversion from integers.
    fma: Literal["native", "f64", "integer"] = "integer"
    divide: Literal["native", "f64", "integer"] = "integer"  # and square root
    half: Literal["native", "integer"] = "integer"
    # The CPU's doubles. "unfused" is native but for fma, which it builds from exact products and sums.
    wide: Literal["native", "unfused", "integer"] = "integer"
    # Whether results that touch a subnormal must be redone with integers.
    flushes: bool = True

    @property
    def name(self) -> str:
        return self.fma

    @property
    def uses_f64(self) -> bool:
        return "f64" in (self.fma, self.divide) or self.wide != "integer"

    def __str__(self) -> str:
        subnormals = "guarded" if self.flushes and self.fma != "integer" else "kept"
        return f"fma {self.fma}, divide {self.divide}, f16 {self.half}, f64 {self.wide}, subnormals {subnormals}"


INTEGER = Arithmetic()
