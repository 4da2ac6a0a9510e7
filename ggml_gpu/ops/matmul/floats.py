"""Products of f32, f16, bf16 and f8 matrices.

Each output is several chains of fma, one for each CPU lane or thread, and a fixed way to add them.
Three kernels keep that order: tiles for large outputs, a workgroup's threads for a few columns,
and a temp buffer with a finalize for everything else. Convolutions use them too, with patches for `b`.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from ggml_gpu.core.dispatch import OUT, Dispatch, Plan, Variant, Views
from ggml_gpu.core.integers import ceil_div, round_up
from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.compiler import FUSED, rounded_terms
from ggml_gpu.cpu.orders import LaneOrder, ThreadOrder
from ggml_gpu.cpu.traits import OLD_LIBM
from ggml_gpu.ops.elementwise.formulas import Formula
from ggml_gpu.ops.matmul.product import Product, Scratch, pieces
from ggml_gpu.ops.target import Target

# These keep each kernel within the limit of an adapter that `limits_loops`.
_MAX_CHAIN_STEPS = 16384
MAX_PACKED_K = 32768

_THREADS = 128
TILE = 128
_PACKED_PER_THREAD = 16


@dataclass(frozen=True)
class FloatKernel(Variant):
    lanes: LaneOrder | None  # None if the chains are the CPU's threads
    step: Literal["fused", "unfused", "half"]
    unroll: bool
    patches: bool = False  # whether "b" is the patches of a convolution
    volume: bool = False  # whether those have three axes
    epilogue: tuple[Formula, ...] = ()
    libm: str = OLD_LIBM  # that the epilogue calls
    operand: Literal["a", "b"] = "a"  # that float_pack lays out
    depth: int = 0  # the steps to a stage of float_tiled
    quads: int = 1  # of channels, to a thread of conv/narrow
    split: bool = False  # whether the first of two passes gives each chain workgroups of its own
    redo: bool = False  # whether float_finalize follows such a pass, and so must redo its NaNs


@dataclass(frozen=True)
class Chains:
    """An order, applied to one length of row."""

    count: int
    longest: int
    params: dict[str, int]
    kernel: FloatKernel  # what all its kernels share

    @staticmethod
    def of(order: LaneOrder | ThreadOrder, k: int, target: Target) -> "Chains":
        if isinstance(order, ThreadOrder):
            each = ceil_div(k, order.threads)
            params = {"k": k, "chains": order.threads, "each": each}
            return Chains(order.threads, each, params, FloatKernel("", None, order.step, target.unroll))
        stride = order.lanes * order.turn
        steps = (ceil_div(k, stride) if order.tail == "padded" else k // stride) * order.turn
        spare = k % order.lanes // order.spare_vector if order.spare_vector else 0
        tail = min(k, steps * order.lanes + spare * order.spare_vector)
        params = {"k": k, "steps": steps, "spare_steps": spare, "tail": tail}
        if order.tail == "f32":
            params["first_fused"] = tail + rounded_terms(k - tail, order.tail_vector)
        lanes = replace(order, tail_vector=FUSED)  # so that one kernel serves every compiler
        return Chains(order.lanes, steps + spare, params, FloatKernel("", lanes, "fused", target.unroll))

    @property
    def depth(self) -> int:
        """The steps that a tile loads at once."""
        return 16 if self.longest > 8 else 4

    @property
    def padded(self) -> int:
        return round_up(max(self.longest, 1), self.depth)

    def panels(self, name: str, operand: View) -> View:
        size = round_up(operand.ne[1], TILE) * operand.ne[2] * operand.ne[3] * self.count * self.padded
        return View.packed(F32, [size], scratch=f"{name} panels")


class FirstPass(NamedTuple):
    """A fast kernel that uses float_parts.wgsl, as it is if its workgroups each sum all the chains."""

    kernel: FloatKernel
    groups: int
    threads: int
    operands: Views
    params: dict[str, int]


def plan(product: Product, order: LaneOrder | ThreadOrder, target: Target) -> Plan:
    chains = Chains.of(order, product.k, target)
    # Only the finalize keeps the two halves of a tree apart. Without a tail, their f64 sum rounds as an f32 sum does.
    joined = isinstance(order, ThreadOrder) or order.wide_parts < 2 or chains.params["tail"] == product.k
    tiled = joined and _suits_tiles(product, chains, target)

    def scratch(piece: Product) -> Scratch:
        if tiled:
            return Scratch(chains.panels("a", piece.a).packed_size, chains.panels("b", piece.b).packed_size)
        # An output costs a thread for each chain, and those are counted in 32 bits too.
        return Scratch(out=piece.out.elements * chains.count * 4)

    for gathering, piece in pieces(product, target, scratch):
        yield from gathering
        if tiled:
            yield from _tiled(piece, chains, target)
        elif joined and isinstance(order, LaneOrder) and chains.longest <= _MAX_CHAIN_STEPS:
            yield _last_pass(
                "float_dot", ceil_div(piece.out.elements * chains.count, _THREADS), _THREADS, piece, chains
            )
        else:
            yield from _split_k(piece, chains)


def _suits_tiles(product: Product, chains: Chains, target: Target) -> bool:
    return (
        target.hardware.fast_floats
        and min(product.m, product.n) >= 16
        and product.out.elements >= target.tuning.min_tiled_outputs
        and product.k <= MAX_PACKED_K
        and chains.kernel.step != "unfused"
        and TILE * chains.count * chains.padded * 4 <= target.scratch_size
    )


def _last_pass(
    shader: str,
    groups: int,
    threads: int,
    product: Product,
    chains: Chains,
    temp: View | None = None,
    redo: bool = False,
) -> Dispatch:
    """The one that stores final results, and so applies the epilogue."""
    epilogue = product.epilogue
    kernel = replace(
        chains.kernel, shader=f"ops/matmul/{shader}", epilogue=epilogue.formulas, libm=epilogue.libm, redo=redo
    )
    views = product.views | ({"temp": temp} if temp else {}) | epilogue.views
    return Dispatch(kernel, groups, threads, views, OUT, chains.params | product.params | epilogue.params(product.out))


def _temp(product: Product, chains: Chains) -> View:
    return View.packed(F32, (product.out.elements, chains.count), scratch="temp")


def _split_k(product: Product, chains: Chains) -> Plan:
    outputs, temp = product.out.elements, _temp(product, chains)
    kernel, views = replace(chains.kernel, shader="ops/matmul/float_chains"), product.views | {"temp": temp}
    for first in range(0, max(chains.longest, 1), _MAX_CHAIN_STEPS):
        params = chains.params | product.params | {"first": first, "last": first + _MAX_CHAIN_STEPS}
        yield Dispatch(kernel, ceil_div(outputs * chains.count, _THREADS), _THREADS, views, ("temp",), params)
    yield _last_pass("float_finalize", ceil_div(outputs, _THREADS), _THREADS, product, chains, temp)


def _tiled(product: Product, chains: Chains, target: Target) -> Plan:
    a, b = pack(product, chains, "a"), pack(product, chains, "b")
    yield from (a, b)
    yield from tiles(product, chains, {"a_panels": a.views["panels"], "b_panels": b.views["panels"]}, target)


def pack(product: Product, chains: Chains, operand: Literal["a", "b"]) -> Dispatch:
    """Lays an operand out in the view "panels"."""
    panels, items = chains.panels(operand, product.views[operand]), chains.count * chains.padded
    groups = panels.elements // (TILE * items) * ceil_div(items, _PACKED_PER_THREAD)
    kernel = replace(chains.kernel, shader="ops/matmul/float_pack", operand=operand)
    views = {"a": product.a, "b": product.b, "panels": panels}
    return Dispatch(kernel, groups, TILE, views, ("panels",), chains.params | {"padded": chains.padded})


def tiles(product: Product, chains: Chains, operands: Views, target: Target) -> Plan:
    count = ceil_div(product.m, TILE) * ceil_div(product.n, TILE) * product.batches
    kernel = replace(chains.kernel, shader="ops/matmul/float_tiled", depth=chains.depth)
    params = {"padded": chains.padded, "a_ne2": product.a.ne[2], "a_ne3": product.a.ne[3]}
    return in_two_passes(FirstPass(kernel, count, 256, operands, params), product, chains, target)


def in_two_passes(first: FirstPass, product: Product, chains: Chains, target: Target) -> Plan:
    """The fast kernel, and then the pass that makes its sums exact and final.

    If the first has too few threads to fill the GPU, each chain gets workgroups of its own.
    """
    temp, outputs, tuning = _temp(product, chains), product.out.elements, target.tuning
    views, params = {**first.operands, **product.result}, chains.params | product.params | first.params
    idle = first.groups * first.threads < tuning.busy_threads
    if idle and chains.longest >= tuning.min_split_steps and temp.extent <= target.scratch_size:
        kernel, groups = replace(first.kernel, split=True), first.groups * chains.count
        yield Dispatch(kernel, groups, first.threads, views | {"temp": temp}, ("temp",), params)
        yield _last_pass("float_finalize", ceil_div(outputs, _THREADS), _THREADS, product, chains, temp, redo=True)
    else:
        yield Dispatch(first.kernel, first.groups, first.threads, views, OUT, params)
        yield _last_pass("float_repair", ceil_div(outputs, 512), 512, product, chains)
