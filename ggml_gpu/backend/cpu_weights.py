"""Where the weights of the layers that stay on the CPU go, when the profile is not that CPU's own."""

from dataclasses import replace

from ggml_gpu.backend.tensors import read_node
from ggml_gpu.bridge.ggml.abi import Pointer, address_of, ffi, text_of
from ggml_gpu.bridge.ggml.callbacks import fill, immortal, new_table
from ggml_gpu.cases.cpus import Cpu
from ggml_gpu.cpu.extra_buffers import PRODUCTS, holder
from ggml_gpu.cpu.profile import Setup

_TRAITS = {"AMX": "amx", "CPU_REPACK": "repack"}  # by the name of the buffer type
_NAME = immortal(ffi.new("char[]", b"CPU_FOR_GPU"))


class CpuWeights:
    """The CPU's extra buffer types get a weight only if they hold it as the profile's would.

    One that only the profile's would hold goes to a type of plain memory, which marks it for the GPU to multiply.
    """

    def __init__(self, cpu: Cpu, wanted: Setup) -> None:
        self._library, self._device, self._wanted = cpu.backend.library, cpu.backend.device, wanted
        lib, profile = self._library.declared, wanted.profile
        with cpu.backend.oracle(1, True) as oracle:
            named = {_TRAITS.get(text_of(lib.ggml_backend_buft_name(one))): one for one in oracle.extra_types()}
        self._own = {
            trait: ffi.cast("buffer_type *", one)
            for trait, one in named.items()
            if trait and wanted.repack and getattr(profile, trait) and not cpu.fault
        }
        self.actual = cpu.set_for(profile)  # the CPU's profile, with just those types
        if not profile.reference:
            held = {
                trait: trait in self._own if wanted.repack else getattr(profile, trait) for trait in _TRAITS.values()
            }
            self.actual = self.actual.having(**held)
        self.needs_sorting = wanted.repack and profile.extra_buffers and self.actual != profile
        self._marking = fill(new_table("buffer_type", lib.ggml_backend_cpu_buffer_type()), get_name=lambda _: _NAME)
        self._marking.is_host = ffi.NULL  # or llama.cpp might cache a copy of the weight, without the mark
        listed = [*[self._marking] * self.needs_sorting, *self._own.values()]
        self.extra_types = ffi.new("buffer_type *[]", [*listed, ffi.NULL])

    def is_marked(self, tensor: Pointer) -> bool:
        return bool(_buffer_type(tensor) == self._marking)

    def is_held(self, tensor: Pointer) -> bool:
        """Whether the profile has it in an extra buffer type."""
        return self.is_marked(tensor) or _buffer_type(tensor) in self._own.values()

    def takes_type(self, _: int, buffer_type: int) -> bool:
        own = buffer_type == address_of(self._marking)
        return own or bool(self._device.supports_buft(address_of(self._device), buffer_type))

    def supports(self, _: int, address: int) -> bool:
        """A program asks with a weight in an empty buffer of each type."""
        weight = ffi.cast("tensor *", address).src[0]
        if self.is_held(weight) and not weight.buffer.size and not weight.data:
            node = read_node(address, self._library)
            wanted, actual = (
                node.op in PRODUCTS and holder(node.source(0), node.op, cpu)
                for cpu in (self._wanted, replace(self._wanted, profile=self.actual))
            )
            if not wanted or self.is_marked(weight) == (wanted == actual):
                return False
        return bool(self._device.supports_op(address_of(self._device), address))


def _buffer_type(tensor: Pointer) -> Pointer:
    return tensor.buffer.type if tensor and tensor.buffer else None
