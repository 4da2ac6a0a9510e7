"""Which kernel the CPU takes for each part of a product: ggml_compute_forward_mul_mat's choice."""

from typing import NamedTuple

from ggml_gpu.graph import Node, Target
from ggml_gpu.ops.base import require
from ggml_gpu.ops.matmul.orders import RUN, WEIGHT_TYPES, BlockOrder, ThreadOrder
from ggml_gpu.ops.matmul.product import Product
from ggml_gpu.profile import LaneOrder
from ggml_gpu.types import F16, F32
from ggml_gpu.view import View

_REPACKED_ROWS = 8  # rows that repack interleaves


class Path(NamedTuple):
    name: str
    product: Product
    order: LaneOrder | ThreadOrder | BlockOrder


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
        paths = _float_paths(product, target) if a.type in (F32, F16) else _block_paths(product, target)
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
    require(b.type in (F32, F16), "the second operand must be f32 or f16")
    # Widening an f16 operand also makes it contiguous.
    if target.profile.tinyblas and product.n >= 2 and product.m % 4 == 0 and (b.contiguous or b.type == F16):
        return [Path("tinyblas", product, target.profile.tinyblas)]
    return [Path("vec_dot", product, target.profile.dot[a.type.name])]


def _block_paths(product: Product, target: Target) -> list[Path]:
    a, b = product.a, product.b
    require(a.type.name in WEIGHT_TYPES, f"the first operand must be f32, f16, {', '.join(WEIGHT_TYPES)}")
    require(b.type == F32, "the second operand must be f32")
    kind = WEIGHT_TYPES[a.type.name]
    runs = a.type.block // RUN
    if kind.repack_step and a.weight and _is_repacked(a.weight, target):
        _check_repacked(product, a.weight)
        fours = product.n // 4 * 4
        return [
            Path("repack gemm", product.columns(0, fours), BlockOrder("repack", kind.repack_step, by_four=True)),
            Path("repack gemv", product.columns(fours, product.n), BlockOrder("repack", runs)),
        ]
    if kind.tiled and target.profile.tiled and product.n >= 8:
        return [Path("tiled", product, BlockOrder("tiled", runs))]
    # Where tinyBLAS takes a quantized type, it keeps vec_dot's order.
    return [Path("vec_dot", product, BlockOrder("vec_dot", runs))]


def _is_repacked(weight: View, target: Target) -> bool:
    return target.repack and target.profile.repack and weight.ne[1] % _REPACKED_ROWS == 0 and weight.ne[2:] == (1, 1)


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
