"""One node on the other side, from copies of its operands.

The real CPU takes those that the GPU lacks, and all under `--check`. The GPU takes those that a CPU gives other bits.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.api.executor import Executor
from ggml_gpu.bridge.ggml.abi import Pointer, address_of, ffi
from ggml_gpu.bridge.ggml.library import COMPUTE
from ggml_gpu.bridge.ggml.oracle import Oracle
from ggml_gpu.cases.cpus import Cpu
from ggml_gpu.core.graph import Graph, Node
from ggml_gpu.core.types import F16
from ggml_gpu.core.view import Memory, View
from ggml_gpu.cpu.extra_buffers import PRODUCTS
from ggml_gpu.ops.target import Target
from ggml_gpu.plan.lower import dispatches_of, lower
from ggml_gpu.runtime import transfer
from ggml_gpu.runtime.gpu import Gpu
from ggml_gpu.runtime.program import Program

_SLACK = 64  # some of the CPU's kernels load a little past their last block


def obstacle(node: Node, cpu: Cpu, target: Target) -> str | None:
    """Why a node that the GPU refuses cannot go to the CPU either, as the end of the refusal's message."""
    if node.op in PRODUCTS:  # which are refused only for operands that make the CPU abort or misread
        return ""
    return (why := unlike_cpu(node, cpu, target)) and f"; and {why}"


def unlike_cpu(node: Node, cpu: Cpu, target: Target) -> str | None:
    if traits := cpu.disagreements([node], target):
        unlike = f"this machine's CPU would not give the bits of profile {target.profile.name}"
        return f"{unlike}, as it differs in {'; '.join(traits)}"
    return None


def compute_on_host(cpu: Cpu, gpu: Gpu, node: Node, op_id: int, target: Target) -> None:
    transfer.write(gpu, node.out.memory, node.out.offset, on_host(cpu, gpu, node, op_id, target).data)


def compute_on_gpu(executor: Executor, tensor: Pointer, node: Node, target: Target) -> None:
    """`node` is what `read_node` makes of the tensor, which lies in the host's memory with all its sources."""
    gpu, copies = executor.gpu, dict[tuple[int, int], Memory]()

    def uploaded(view: View, of: Pointer, is_read: bool = True) -> View:
        place = address_of(of.data), view.extent
        if place not in copies:
            copies[place] = Memory(view.extent)
            if is_read:
                transfer.write(gpu, copies[place], 0, memoryview(ffi.buffer(of.data, view.extent)))
        return view.moved(copies[place], -view.offset)

    with gpu.lock:
        sources = tuple(view and uploaded(view, tensor.src[at]) for at, view in enumerate(node.sources))
        out = uploaded(node.out, tensor, is_read=bool(tensor.view_src))
        steps = lower(Graph([replace(node, out=out, sources=sources)]), target)
        Program.of(gpu, executor.arithmetic, dispatches_of(steps)).submit()
        transfer.read(gpu, out.memory, 0, memoryview(ffi.buffer(tensor.data, out.extent)))


def download(gpu: Gpu, view: View) -> NDArray[np.uint8]:
    """The bytes of the view's extent."""
    data = np.zeros(view.extent + _SLACK, np.uint8)[: view.extent]
    transfer.read(gpu, view.memory, view.offset, data.data)
    return data


def on_host(cpu: Cpu, gpu: Gpu, node: Node, op_id: int, target: Target) -> NDArray[np.uint8]:
    """What the extent of the node's result holds after the CPU has computed it. The GPU's memory is not changed."""
    with cpu.oracle(target) as oracle:
        copies = {view: download(gpu, view) for view in {node.out, *node.sources} if view}
        tensors = {view: _tensor(view, data) for view, data in copies.items()}
        result = _tensor(node.out, copies[node.out])
        result.op, result.flags = op_id, COMPUTE
        ffi.memmove(result.op_params, node.params, len(node.params))
        for place, view in enumerate(node.sources):
            result.src[place] = tensors[view] if view else ffi.NULL
        if node.op in PRODUCTS and node.source(0).weight:
            _repack(oracle, gpu, node.source(0), result.src[0])
        oracle.compute_node(result)
    return copies[node.out]


def _tensor(view: View, data: NDArray[np.uint8]) -> Pointer:
    return ffi.new("tensor *", {"type": view.type.id, "ne": view.ne, "nb": view.nb, "data": ffi.from_buffer(data)})


def _repack(oracle: Oracle, gpu: Gpu, view: View, tensor: Pointer) -> None:
    """Makes the tensor a view of a weight that the CPU has loaded, and repacked if it would."""
    weight = view.weight
    assert weight
    if weight.type.block > 1 or weight.type == F16:
        shape = [length for length in weight.ne[:1:-1] if length > 1]
        whole = oracle.tensor(download(gpu, weight).reshape(*shape, weight.ne[1], -1), weight.type.name, weight=True)
        tensor.buffer, tensor.extra = whole.buffer, whole.extra
        tensor.data = ffi.cast("char *", whole.data) + view.offset - weight.offset
