"""Which ops the backend claims."""

from ggml_gpu.backend.arenas import Arenas
from ggml_gpu.backend.loading import Loading
from ggml_gpu.backend.tensors import label_of, read_node
from ggml_gpu.bridge.ggml.abi import address_of, ffi
from ggml_gpu.bridge.ggml.backend import CpuBackend
from ggml_gpu.bridge.ggml.library import VIEW_OPS
from ggml_gpu.ops.base import refusal
from ggml_gpu.ops.target import Target


class Support:
    """A program builds other graphs when a device lacks an op: it drops flash attention, or samples by itself.

    So one that runs a model here gets the CPU's answers, and the backend has the CPU compute what the GPU lacks.
    """

    def __init__(self, target: Target, cpu: CpuBackend, arenas: Arenas, loading: Loading) -> None:
        self._target, self._library, self._arenas, self._loading = target, cpu.library, arenas, loading
        self._cpu_device, self._cpu_supports = address_of(cpu.device), cpu.device.supports_op
        self._was_probed = False

    def claims(self, _: int, address: int) -> bool:
        if self._loading.probing and _is_probe(address):
            return self._takes_weight(address)
        if self._was_probed or self._arenas.hold_weights:
            return bool(self._cpu_supports(self._cpu_device, address))
        node, viewed = read_node(address, self._library), ffi.cast("tensor *", address).view_src
        cannot_move = bool(viewed and self._arenas.holding(address_of(viewed.data)))
        return node.op in VIEW_OPS or cannot_move or not refusal(node, self._target)

    def _takes_weight(self, address: int) -> bool:
        """One that is refused stays on the CPU, with its op."""
        self._was_probed = True
        node = read_node(address, self._library)
        self._loading.probe(node, label_of(ffi.cast("tensor *", address).src[0]), self._target)
        return not refusal(node, self._target)


def _is_probe(address: int) -> bool:
    """Its weight lies in an empty buffer. A load that puts nothing here may be followed by another model's graph."""
    return any(one and one.buffer and not one.buffer.size for one in ffi.cast("tensor *", address).src)
