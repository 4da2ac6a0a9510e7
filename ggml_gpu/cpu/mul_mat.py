"""Which kernel the CPU takes for each part of a product: ggml_compute_forward_mul_mat's choice."""

from typing import NamedTuple

from ggml_gpu.core.graph import Node, Target
from ggml_gpu.core.types import F16, F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.orders import BlockOrder, ThreadOrder
from ggml_gpu.cpu.profile import LaneOrder
from ggml_gpu.cpu.quants import WEIGHT_TYPES
from ggml_gpu.ops.base import ENUMS, require
from ggml_gpu.ops.matmul.product import Product

_HADAMARD = ENUMS["hint"].index("src0_is_hadamard")
_REPACKED_ROWS = 8  # rows that repack interleaves
MIN_TILED_COLUMNS = 8  # for the CPU's tiled path


class Path(NamedTuple):
    name: str
    product: Product
    order: LaneOrder | ThreadOrder | BlockOrder


def takes_transform(node: Node, target: Target) -> bool:
    """Whether the CPU follows a Hadamard hint in place of any path. Repack is asked first, and knows no hints."""
    _, hint = node.unpack("2i")
    weight = node.source(0).weight
    follows_hints = target.profile.modern and not target.profile.reference
    return follows_hints and hint == _HADAMARD and not (weight and _is_repacked(weight, target))


def cpu_paths(node: Node, target: Target) -> list[Path]:
    product = Product(node.source(0), node.source(1), node.out)
    a, b = product.a, product.b
    require(product.k > 0, "the rows are empty")
    limit = target.hardware.binding_size // 4
    require(product.k <= limit, f"on this adapter a row may have at most {limit:,} elements")
    if a.nb[1] < a.nb[0] or not target.profile.modern:
        paths = _paths_of_2023(product, target)
    else:
        require(a.dense_rows and b.dense_rows, "ggml needs each row's elements side by side; call cont first")
        require(a.type.name in (*target.profile.dot, *WEIGHT_TYPES), f"ggml has no product for {a.type.name} weights")
        paths = _float_paths(product, target) if a.type.block == 1 else _block_paths(product, target)
    return [path for path in paths if path.product.out.elements]


def _paths_of_2023(product: Product, target: Target) -> list[Path]:
    a, b = product.a, product.b
    why = "the ggml of 2023, which alone multiplies a transposed first operand,"
    require(a.type in (F32, F16) and b.type == F32, f"{why} is copied for f32 or f16 times f32 only")
    require(a.ne[2:] == b.ne[2:], f"{why} does not broadcast")
    require(a.type.size in a.nb[:2], f"{why} needs the first operand dense along one of its first two axes")
    if a.nb[1] >= a.nb[0]:
        # For f16 the second operand is converted first, through any strides.
        require(a.dense_rows and (a.type == F16 or b.dense_rows), "ggml needs dense rows here; call cont first")
        return [Path("dot", product, target.profile.dot[a.type.name])]
    require(a.nb[1] == a.type.size, f"{why} needs that operand's columns dense")
    if a.type == F16:
        return [Path("transposed", product, ThreadOrder(target.threads, "half"))]
    vectorised = product.m // 32 * 32
    return [
        Path("transposed", product.rows(0, vectorised), ThreadOrder(target.threads, "fused")),
        Path("transposed", product.rows(vectorised, product.m), ThreadOrder(target.threads, "unfused")),
    ]


def _float_paths(product: Product, target: Target) -> list[Path]:
    a, b = product.a, product.b
    # The CPU converts the second operand to one type, which also makes it contiguous.
    converted_to, taken = ("bf16", ("f32", "bf16")) if a.type.name == "bf16" else ("f32", ("f32", "f16", "bf16"))
    require(b.type.name in taken, f"the second operand must be {' or '.join(taken)}")
    tinyblas = target.profile.tinyblas.get(a.type.name)
    if tinyblas and product.n >= 2 and product.m % 4 == 0 and (b.contiguous or b.type.name != converted_to):
        return [Path("tinyblas", product, tinyblas)]
    return [Path("vec_dot", product, target.profile.dot[a.type.name])]


def _block_paths(product: Product, target: Target) -> list[Path]:
    a, b = product.a, product.b
    require(b.type == F32, "the second operand must be f32")
    kind = WEIGHT_TYPES[a.type.name]
    if kind.repack_step and a.weight and _is_repacked(a.weight, target):
        _check_repacked(product, a.weight)
        fours = product.n // 4 * 4
        return [
            Path("repack gemm", product.columns(0, fours), BlockOrder("repack", kind.repack_step, by_four=True)),
            Path("repack gemv", product.columns(fours, product.n), BlockOrder("repack", kind.step)),
        ]
    if kind.tiled and target.profile.tiled and product.n >= MIN_TILED_COLUMNS:
        return [Path("tiled", product, BlockOrder("tiled", kind.step))]
    if kind.tinyblas and target.profile.tinyblas and product.n >= 2:
        require(a.nb[1] % a.type.size == 0, "the CPU misreads rows that are not whole blocks apart; call cont first")
        # Without a second sum the two orders are one, and share their kernels.
        return [Path("tinyblas", product, BlockOrder("tinyblas" if kind.dot.second else "vec_dot", kind.step))]
    return [Path("vec_dot", product, BlockOrder("vec_dot", kind.step))]


def repacks(weight: View, target: Target) -> bool:
    """Whether the CPU repacks matrices of this weight's type and height."""
    kind = WEIGHT_TYPES.get(weight.type.name)
    if not (kind and kind.repack_step and target.repack and target.profile.repack):
        return False
    return kind.repack_feature in target.profile.features and weight.ne[1] % _REPACKED_ROWS == 0


def _is_repacked(weight: View, target: Target) -> bool:
    return repacks(weight, target) and weight.ne[2:] == (1, 1)


def _check_repacked(product: Product, weight: View) -> None:
    """Refuses what makes the CPU abort, or read a repacked weight or its partner at the wrong places."""
    a, b = product.a, product.b
    whole_groups = (a.offset - weight.offset) % (_REPACKED_ROWS * weight.nb[1]) == 0 and a.ne[1] % _REPACKED_ROWS == 0
    require(
        whole_groups and a.ne[0] == weight.ne[0] and a.nb[1] == weight.nb[1] and a.ne[2:] == (1, 1),
        "the CPU repacks this weight, so a view of it must be whole groups of 8 rows; or use Device(repack=False)",
    )
    require(b.ne[3] == 1, "the CPU cannot multiply a repacked weight by four dimensions; reshape to three")
    require(
        product.n < 4 or b.nb[1] == b.type.row_size(product.k),
        "the CPU misreads gapped rows when it multiplies a repacked weight by 4 or more; call cont first",
    )
