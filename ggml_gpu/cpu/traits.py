"""The traits of a CPU build of ggml: every way in which two builds are known to give other bits."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from ggml_gpu.cpu.compiler import FUSED, UNFUSED, WIDE_THEN_FOUR

RELEASE, RELEASE_2023 = "1.0.0", "2023"
OLD_LIBM, NEW_LIBM = "glibc2.36", "glibc2.41"

Value = str | int | bool


class Trait(NamedTuple):
    name: str
    values: tuple[Value, ...]
    about: str

    def word(self, value: Value) -> str:
        """How a profile's string says that it has this value."""
        if isinstance(value, bool):
            return self.name if value else f"no-{self.name}"
        return value if isinstance(value, str) else f"{self.name}{value}"


def _trait(about: str, *values: Value) -> Any:
    """Its first value is `avx2`'s."""
    return field(default=values[0], metadata={"values": values, "about": about})


@dataclass(frozen=True)
class Traits:
    """Receipts store these names and values. cases/families/traits.py has the case that tells each one."""

    release: str = _trait("ggml's release", RELEASE, RELEASE_2023)
    isa: str = _trait("the instruction set", "avx2", "avx512")
    bf16: bool = _trait("AVX-512's BF16 instructions", False, True)

    reference: bool = _trait("ggml's reference paths", False, True)
    tinyblas: bool = _trait("tinyBLAS", True, False)
    tiled: bool = _trait("tiled products", True, False)
    repack: bool = _trait("repacked weights", True, False)
    amx: bool = _trait("AMX", False, True)

    # What the compiler made of each loop of products and sums. compiler.py says what the numbers mean.
    f32tail: int = _trait("the compiler's tail of an F32 dot product, and ssm_conv", 4, 8)
    f8tail: int = _trait("the compiler's tail of an F8_E4M3 dot product", FUSED, UNFUSED, 16)
    oddblock: int = _trait("the compiler's odd last block of IQ4_NL or MXFP4", FUSED, UNFUSED)
    chains: int = _trait("the compiler's sums in dsv4_hc_pre, dsv4_hc_post and a strided norm", FUSED, UNFUSED)
    indexer: int = _trait("the compiler's sum in lightning_indexer", FUSED, UNFUSED)
    solve: int = _trait("the compiler's sums in solve_tri of several columns", 4, FUSED, UNFUSED, 2)
    rope: int = _trait("the compiler's last pairs of a normal F32 rope", 2, FUSED, 4)
    dwrow: int = _trait("the compiler's row of an F32 depthwise kernel", FUSED, 4, WIDE_THEN_FOUR, 8)
    dwhalf: int = _trait("the compiler's row of an F16 depthwise kernel", FUSED, 8, 16)
    dwzero: bool = _trait("the compiler's +0 for a vectorised F32 depthwise tap outside the image", False, True)

    libm: str = _trait("the C library's tanhf, erff, expm1f and log1pf", OLD_LIBM, NEW_LIBM)


TRAITS = {one.name: Trait(one.name, **one.metadata) for one in fields(Traits)}
