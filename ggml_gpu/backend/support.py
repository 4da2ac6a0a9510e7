"""Which ops the backend claims. ggml asks about every node of each new graph, so the answers are kept."""

import struct
from collections.abc import Hashable

from ggml_gpu.backend.arenas import Arenas
from ggml_gpu.backend.host import Host
from ggml_gpu.backend.tensors import MEMORY, read_node
from ggml_gpu.bridge.ggml.abi import address_of, ffi
from ggml_gpu.bridge.ggml.library import VIEW_OPS
from ggml_gpu.cases.cpus import Cpu
from ggml_gpu.cpu import amx
from ggml_gpu.ops.base import refusal
from ggml_gpu.ops.target import Target

_KEPT_ANSWERS = 1 << 14


def _offset(field: str) -> int:
    return int(ffi.offsetof("tensor", field))


_OP = _offset("op")  # whose first byte is enough
# All up to the flags, and the sources. A source's buffer tells whether it is a weight.
_NODE = struct.Struct(f"<{_offset('flags')}s4x10Q8xQ")
_SOURCE = struct.Struct(f"<{_offset('op')}s{_offset('view_src') - _offset('op')}xQQ")


class Support:
    def __init__(self, target: Target, cpu: Cpu, arenas: Arenas, host: Host) -> None:
        self._target, self._cpu, self._arenas, self._host = target, cpu, arenas, host
        self._view_ops = frozenset(map(cpu.backend.library.op_number, VIEW_OPS))
        self._exact: set[Hashable] = set()

    def claims(self, _: int, address: int) -> bool:
        """What we lack goes to ggml's scheduler only if its CPU is the profile, and only if it can be moved."""
        if MEMORY[address + _OP] in self._view_ops:
            return True
        fields = _NODE.unpack_from(MEMORY, address)
        key: tuple[object, ...] = (fields[0], fields[-1])
        for source in filter(None, fields[1:-1]):
            layout, viewed, offset = _SOURCE.unpack_from(MEMORY, source)
            key += (layout, offset, _SOURCE.unpack_from(MEMORY, viewed)[0]) if viewed else (layout,)
        return key in self._exact or self._decide(address, key)

    def _decide(self, address: int, key: Hashable) -> bool:
        node = read_node(address, self._cpu.backend.library, self._arenas)
        if not refusal(node, self._target):
            if len(self._exact) == _KEPT_ANSWERS:
                self.forget()
            self._exact.add(key)
            return True
        # The scheduler would hide a foreign op from our counts, and multiply a copy of AMX's weight on another path.
        weight = node.op == "mul_mat" and node.source(0).weight
        is_ours = node.op in self._target.profile.foreign or (weight and amx.holds(weight, self._target))
        if is_ours or self._cpu.profile != self._target.profile:
            return True  # it is computed on the host, or the graph stops and names it
        viewed = ffi.cast("tensor *", address).view_src
        return node.op in self._host.probed_ops or bool(viewed and self._arenas.holding(address_of(viewed.data)))

    def forget(self) -> None:
        """A freed buffer's address may become that of another."""
        self._exact.clear()
