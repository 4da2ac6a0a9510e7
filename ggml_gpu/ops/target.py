"""What a graph is planned for."""

from dataclasses import dataclass

from ggml_gpu.core.hardware import Hardware
from ggml_gpu.cpu.profile import Setup
from ggml_gpu.ops.tuning import Tuning


@dataclass(frozen=True)
class Target(Setup):
    """The CPU to equal, and the GPU to do it on."""

    hardware: Hardware
    tuning: Tuning
    fuse: bool = True

    @property
    def unroll(self) -> bool:
        return self.tuning.unroll and self.hardware.fast_floats

    @property
    def specialize(self) -> bool:
        return self.tuning.specialize and self.fuse

    @property
    def scratch_size(self) -> int:
        return min(self.tuning.scratch_size, self.hardware.binding_size)
