"""The variants that several families of ops use."""

from dataclasses import dataclass

from ggml_gpu.core.dispatch import Variant


@dataclass(frozen=True)
class ByUnit(Variant):
    """A kernel whose threads each make some neighbouring elements of the result."""

    unit: int = 1


@dataclass(frozen=True)
class Chained(ByUnit):
    """One with a scalar loop of `sum += x * y`, which some builds fuse; see cpu/compiler.py."""

    fuses_chains: bool = True
