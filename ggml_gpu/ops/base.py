"""The record that describes an op, and what the functions of the Python API share."""

import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ggml_gpu.core.dispatch import Plan
from ggml_gpu.core.errors import ArgumentError, UnsupportedError, expect, require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.tensor import Tensor, Work
from ggml_gpu.core.view import View
from ggml_gpu.ops.target import Target

OPS: dict[str, "Op"] = {}
# ggml's enums, in its order, as the Python API spells them.


@dataclass(frozen=True)
class Op:
    # Raises UnsupportedError unless `plan` gives the CPU's bits. It looks at types and shapes, never at memory.
    check: Callable[[Node, Target], object]
    plan: Callable[[Node, Target], Plan]

    def register(self, *names: str) -> None:
        OPS.update(dict.fromkeys(names, self))


def check(node: Node, target: Target) -> None:
    require(node.op in OPS, f"{node.op} is not implemented")
    require(target.profile.modern or node.op in ("mul_mat", "cont"), f"profile {target.profile.name} has no {node.op}")
    try:
        require(node.op not in target.profile.foreign, "this CPU computes it in a way that no trait describes")
        for view in (node.out, *node.sources):
            if view is not None:
                _check_addressable(view)
        OPS[node.op].check(node, target)
    except UnsupportedError as error:
        operands = ", ".join(str(view) for view in node.sources if view is not None)
        raise UnsupportedError(f"{node.op}({operands}): {error}") from None


def refusal(node: Node, target: Target) -> UnsupportedError | None:
    try:
        check(node, target)
    except UnsupportedError as error:
        return error
    return None


def _check_addressable(view: View) -> None:
    require(view.ne[0] % view.type.block == 0, f"rows of {view.type.name} must be whole blocks of {view.type.block}")
    unit = min(4, view.type.size & -view.type.size)
    require(math.gcd(view.offset, *view.nb) % unit == 0, f"offsets and strides must be multiples of {unit}")


def plan(node: Node, target: Target) -> Plan:
    if node.out.elements:
        yield from OPS[node.op].plan(node, target)


def expect_tensors(op: str, *tensors: object) -> None:
    for tensor in tensors:
        expect(isinstance(tensor, Tensor), f"{op} takes tensors, not {type(tensor).__name__}; see Device.tensor")


def expect_shapes(op: str, **operands: tuple[Tensor, Sequence[int]]) -> None:
    """Each keyword names an operand, and gives it with the ne that it must have."""
    for name, (tensor, ne) in operands.items():
        expect(tensor.ne == (*ne, 1, 1, 1)[:4], f"{op}: {name} must have ne={list(ne)}, not {list(tensor.ne)}")


def op_params(op: str, format: str, *values: object) -> bytes:
    """ggml's op_params, by a format of the struct module."""
    try:
        return struct.pack(f"<{format}", *values)
    except (struct.error, OverflowError) as error:
        raise ArgumentError(f"{op}: an argument is not a 32-bit number of the right kind: {error}") from None


def apply(op: str, out: View, dimensions: int, *sources: Tensor | None, params: bytes = b"") -> Tensor:
    """Adds a node to the graph, or refuses it now rather than when it is read."""
    given = [source for source in sources if source is not None]
    expect_tensors(op, *given)
    device = given[0].device
    expect(all(source.device is device for source in given), f"{op}: the tensors belong to different devices")
    views = tuple(None if source is None else source.view for source in sources)
    node = Node(op, out, views, params.ljust(64, b"\0"))
    device.check(node)
    return Tensor(device, out, dimensions, Work(node, [source.work for source in given]))
