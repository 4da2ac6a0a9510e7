"""Planning mul_mat: the CPU's paths cut it into parts, and `floats` and `blocks` keep each part's order."""

from ggml_gpu.core.dispatch import Plan
from ggml_gpu.core.errors import require
from ggml_gpu.core.graph import Node
from ggml_gpu.cpu.mul_mat import cpu_paths, takes_transform
from ggml_gpu.cpu.orders import BlockOrder, Order
from ggml_gpu.ops.base import Op
from ggml_gpu.ops.matmul import blocks, floats, hadamard
from ggml_gpu.ops.matmul.epilogue import NO_EPILOGUE, Epilogue
from ggml_gpu.ops.matmul.product import Product
from ggml_gpu.ops.target import Target


def parts_of(node: Node, target: Target, epilogue: Epilogue = NO_EPILOGUE) -> list[tuple[Product, Order]]:
    whole = Product(node.source(0), node.source(1), node.out, epilogue=epilogue)
    return [(whole.part(path.rows, path.columns), path.order) for path in cpu_paths(whole.a, whole.b, target)]


def multiply(product: Product, order: Order, target: Target) -> Plan:
    if isinstance(order, BlockOrder):
        return blocks.BlockProducts([(product, order)], target).plan()
    return floats.plan(product, order, target)


def _check(node: Node, target: Target) -> None:
    if takes_transform(node, target):
        hadamard.check(node, target)
        return
    limit = target.hardware.binding_size // 4
    require(node.source(0).ne[0] <= limit, f"on this adapter a row may have at most {limit:,} elements")
    cpu_paths(node.source(0), node.source(1), target)


def plan_product(node: Node, target: Target, epilogue: Epilogue = NO_EPILOGUE) -> Plan:
    """Only a product of floats takes an epilogue."""
    for product, order in parts_of(node, target, epilogue):
        yield from multiply(product, order, target)


def _plan(node: Node, target: Target) -> Plan:
    return hadamard.plan(node, target) if takes_transform(node, target) else plan_product(node, target)


Op(_check, _plan).register("mul_mat")
