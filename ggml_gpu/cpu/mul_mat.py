"""Which kernel the CPU takes for each part of a product: ggml_compute_forward_mul_mat's choice."""

from typing import NamedTuple

from ggml_gpu.core.enums import ENUMS
from ggml_gpu.core.errors import require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.types import F16, F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu import amx
from ggml_gpu.cpu.extra_buffers import REPACKED_ROWS, holder
from ggml_gpu.cpu.orders import BlockOrder, Order, ThreadOrder
from ggml_gpu.cpu.profile import Setup
from ggml_gpu.cpu.quants import WEIGHT_TYPES

_HADAMARD = ENUMS["hint"].index("src0_is_hadamard")
MIN_TILED_COLUMNS = 8  # for the CPU's tiled path


class Path(NamedTuple):
    name: str
    order: Order
    rows: range  # of the first operand
    columns: range  # the rows of the second


def takes_transform(node: Node, cpu: Setup) -> bool:
    """Whether the CPU follows a Hadamard hint in place of any path. Extra buffer types come first, and know none."""
    _, hint = node.unpack("2i")
    weight = node.source(0).weight
    follows_hints = cpu.profile.modern and not cpu.profile.reference
    return follows_hints and hint == _HADAMARD and not (weight and holder(weight, "mul_mat", cpu))


def cpu_paths(a: View, b: View, cpu: Setup) -> list[Path]:
    require(a.ne[0] > 0, "the rows are empty")
    if a.nb[1] < a.nb[0] or not cpu.profile.modern:
        paths = _paths_of_2023(a, b, cpu)
    elif a.weight and amx.holds(a.weight, cpu):
        paths = _whole("amx", amx.order_of(a, b, a.weight), a, b)
    else:
        require(a.dense_rows and b.dense_rows, "ggml needs each row's elements side by side; call cont first")
        known = a.type.name in cpu.profile.dot or a.type.name in WEIGHT_TYPES
        require(known, f"ggml has no product for {a.type.name} weights")
        paths = _float_paths(a, b, cpu) if a.type.block == 1 else _block_paths(a, b, cpu)
    return [path for path in paths if path.rows and path.columns and b.rows]


def _whole(name: str, order: Order, a: View, b: View) -> list[Path]:
    return [Path(name, order, range(a.ne[1]), range(b.ne[1]))]


def _paths_of_2023(a: View, b: View, cpu: Setup) -> list[Path]:
    why = "the ggml of 2023, which alone multiplies a transposed first operand,"
    require(a.type in (F32, F16) and b.type == F32, f"{why} is copied for f32 or f16 times f32 only")
    require(a.ne[2:] == b.ne[2:], f"{why} does not broadcast")
    require(a.type.size in a.nb[:2], f"{why} needs the first operand dense along one of its first two axes")
    if a.nb[1] >= a.nb[0]:
        # For f16 the second operand is converted first, through any strides.
        require(a.dense_rows and (a.type == F16 or b.dense_rows), "ggml needs dense rows here; call cont first")
        return _whole("dot", cpu.profile.dot[a.type.name], a, b)
    require(a.nb[1] == a.type.size, f"{why} needs that operand's columns dense")
    if a.type == F16:
        return _whole("transposed", ThreadOrder(cpu.threads, "half"), a, b)
    vectorised, columns = a.ne[1] // 32 * 32, range(b.ne[1])
    return [
        Path("transposed", ThreadOrder(cpu.threads, "fused"), range(vectorised), columns),
        Path("transposed", ThreadOrder(cpu.threads, "unfused"), range(vectorised, a.ne[1]), columns),
    ]


def _float_paths(a: View, b: View, cpu: Setup) -> list[Path]:
    # The CPU converts the second operand to one type, which also makes it contiguous.
    converted_to, taken = ("bf16", ("f32", "bf16")) if a.type.name == "bf16" else ("f32", ("f32", "f16", "bf16"))
    require(b.type.name in taken, f"the second operand must be {' or '.join(taken)}")
    tinyblas = cpu.profile.tinyblas_orders.get(a.type.name)
    if tinyblas and b.ne[1] >= 2 and a.ne[1] % 4 == 0 and (b.contiguous or b.type.name != converted_to):
        return _whole("tinyblas", tinyblas, a, b)
    return _whole("vec_dot", cpu.profile.dot[a.type.name], a, b)


def _block_paths(a: View, b: View, cpu: Setup) -> list[Path]:
    require(b.type == F32, "the second operand must be f32")
    kind, columns = WEIGHT_TYPES[a.type.name], b.ne[1]
    if kind.repack_step and a.weight and holder(a.weight, "mul_mat", cpu):
        _check_repacked(a, b, a.weight)
        rows, fours = range(a.ne[1]), columns // 4 * 4
        return [
            Path("repack gemm", BlockOrder("repack", kind.repack_step, by_four=True), rows, range(fours)),
            Path("repack gemv", BlockOrder("repack", kind.step), rows, range(fours, columns)),
        ]
    if kind.tiled and cpu.profile.tiled and columns >= MIN_TILED_COLUMNS:
        return _whole("tiled", BlockOrder("tiled", kind.step), a, b)
    if kind.tinyblas and cpu.profile.tinyblas and columns >= 2:
        require(a.nb[1] % a.type.size == 0, "the CPU misreads rows that are not whole blocks apart; call cont first")
        # Without a second sum the two orders are one, and share their kernels.
        return _whole("tinyblas", BlockOrder("tinyblas" if kind.dot.second else "vec_dot", kind.step), a, b)
    return _whole("vec_dot", BlockOrder("vec_dot", kind.step), a, b)


def _check_repacked(a: View, b: View, weight: View) -> None:
    """Refuses what makes the CPU abort, or read a repacked weight or its partner at the wrong places."""
    whole_groups = (a.offset - weight.offset) % (REPACKED_ROWS * weight.nb[1]) == 0 and a.ne[1] % REPACKED_ROWS == 0
    require(
        whole_groups and a.ne[0] == weight.ne[0] and a.nb[1] == weight.nb[1] and a.ne[2:] == (1, 1),
        "the CPU repacks this weight, so a view of it must be whole groups of 8 rows; or use Device(repack=False)",
    )
    require(b.ne[3] == 1, "the CPU cannot multiply a repacked weight by four dimensions; reshape to three")
    require(
        b.ne[1] < 4 or b.nb[1] == b.type.row_size(a.ne[0]),
        "the CPU misreads gapped rows when it multiplies a repacked weight by 4 or more; call cont first",
    )
