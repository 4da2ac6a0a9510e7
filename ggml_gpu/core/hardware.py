"""What planning may know about an adapter. It chooses among kernels, and never changes a bit."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hardware:
    vendor: str
    kind: str  # WebGPU's type of adapter: DiscreteGPU, IntegratedGPU, CPU or Unknown
    binding_size: int  # the largest extent of a view in one dispatch
    workgroup_memory: int
    limits_loops: bool  # whether a thread silently leaves every loop after 65,535 iterations in all, as on lavapipe
    fast_floats: bool  # false in the integer form, where every float operation is a long routine
