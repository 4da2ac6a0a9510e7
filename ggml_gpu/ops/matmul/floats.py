"""Products of f32, f16, bf16 and f8 matrices.

Each output is several chains of fma, one for each CPU lane or thread, and a fixed way to add them.
Three kernels keep that order: tiles for large outputs, a workgroup's threads for a few columns,
and a temp buffer with a finalize for everything else. Convolutions use them too, with patches for `b`.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from ggml_gpu.core.graph import Dispatch, Target, ceil_div, round_up
from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.orders import ThreadOrder
from ggml_gpu.cpu.profile import LaneOrder
from ggml_gpu.ops.base import Plan
from ggml_gpu.ops.matmul.product import Product, Scratch, in_pieces, scratch_limit

# lavapipe leaves every loop of an invocation after 65,535 iterations in all. These keep each kernel below that.
_MAX_CHAIN_STEPS = 16384
MAX_PACKED_K = 32768

_THREADS = 128
TILE = 128
_PACKED_PER_THREAD = 16

# The threads below which a kernel leaves the adapter partly idle: one tile for each of an H100's multiprocessors.
_GPU_THREADS = 132 * 256
_SOFTWARE_THREADS = 1024
_WORTH_A_SPLIT = 32  # steps of a chain; a shorter one costs less than writing its sum and reading it again

# The constants of a dispatch that stores final results. Fusion puts the ops that follow in its epilogue.
FINISHES: dict[str, Hashable] = {"epilogue": ()}


@dataclass(frozen=True)
class Chains:
    """An order, applied to one length of row."""

    count: int
    longest: int
    params: dict[str, int]
    constants: dict[str, Hashable]

    @staticmethod
    def of(order: LaneOrder | ThreadOrder, k: int, target: Target) -> "Chains":
        common = {"unroll": not target.hardware.software and target.hardware.fast_floats, "patches": False}
        if isinstance(order, ThreadOrder):
            each = ceil_div(k, order.threads)
            params = {"k": k, "chains": order.threads, "each": each}
            return Chains(order.threads, each, params, {"lanes": None, "step": order.step, **common})
        stride = order.lanes * order.turn
        steps = (ceil_div(k, stride) if order.tail == "padded" else k // stride) * order.turn
        spare = k % order.lanes // order.spare_vector if order.spare_vector else 0
        tail = min(k, steps * order.lanes + spare * order.spare_vector)
        params = {"k": k, "steps": steps, "spare_steps": spare, "tail": tail}
        return Chains(order.lanes, steps + spare, params, {"lanes": order, "step": "fused", **common})

    def dispatch(
        self,
        shader: str,
        groups: int,
        views: dict[str, View],
        threads: int = _THREADS,
        constants: dict[str, Hashable] | None = None,
        **params: int,
    ) -> Dispatch:
        return Dispatch(
            f"ops/matmul/{shader}", groups, threads, views, self.params | params, self.constants | (constants or {})
        )

    @property
    def depth(self) -> int:
        """The steps that a tile loads at once."""
        return 16 if self.longest > 8 else 4

    @property
    def padded(self) -> int:
        return round_up(max(self.longest, 1), self.depth)

    def panels_size(self, operand: View) -> int:
        return round_up(operand.ne[1], TILE) * operand.ne[2] * operand.ne[3] * self.count * self.padded * 4


def plan(product: Product, order: LaneOrder | ThreadOrder, target: Target) -> Plan:
    chains = Chains.of(order, product.k, target)
    # Only the finalize keeps the two halves of a tree apart. Without a tail, their f64 sum rounds as an f32 sum does.
    joined = isinstance(order, ThreadOrder) or order.wide_parts < 2 or chains.params["tail"] == product.k
    if joined and _suits_tiles(product, chains, target):
        return in_pieces(
            product,
            target,
            lambda piece: Scratch(a=chains.panels_size(piece.a), b=chains.panels_size(piece.b)),
            lambda piece: _tiled(piece, chains, target),
        )
    # An output costs a thread for each chain, and those are counted in 32 bits too.
    return in_pieces(
        product,
        target,
        lambda piece: Scratch(out=piece.out.elements * chains.count * 4),
        lambda piece: (
            _by_workgroup(piece, chains)
            if joined and isinstance(order, LaneOrder) and chains.longest <= _MAX_CHAIN_STEPS
            else _split_k(piece, chains)
        ),
    )


def _suits_tiles(product: Product, chains: Chains, target: Target) -> bool:
    # A tile walks all of K alone, so a real GPU needs many of them before they beat a thread for each chain.
    enough_outputs = 1 << (13 if target.hardware.software else 16)
    return (
        target.hardware.fast_floats
        and min(product.m, product.n) >= 16
        and product.out.elements >= enough_outputs
        and product.k <= MAX_PACKED_K
        and chains.constants["step"] != "unfused"
        and TILE * chains.count * chains.padded * 4 <= scratch_limit(target)
    )


def _by_workgroup(product: Product, chains: Chains) -> Plan:
    groups = ceil_div(product.out.elements * chains.count, _THREADS)
    yield chains.dispatch("float_dot", groups, product.views, constants=FINISHES)


def _temp(product: Product, chains: Chains) -> View:
    return View.packed(F32, (product.out.elements, chains.count), scratch="temp")


def _split_k(product: Product, chains: Chains) -> Plan:
    outputs = product.out.elements
    views = product.views | {"temp": _temp(product, chains)}
    for first in range(0, max(chains.longest, 1), _MAX_CHAIN_STEPS):
        groups = ceil_div(outputs * chains.count, _THREADS)
        yield chains.dispatch("float_chains", groups, views, first=first, last=first + _MAX_CHAIN_STEPS)
    yield chains.dispatch("float_finalize", ceil_div(outputs, _THREADS), views, constants=FINISHES | {"redo": False})


def _tiled(product: Product, chains: Chains, target: Target) -> Plan:
    packs = {name: pack(product, chains, name) for name in ("a", "b")}
    yield from packs.values()
    yield from tiles(product, chains, {f"{name}_panels": each.views["panels"] for name, each in packs.items()}, target)


def pack(product: Product, chains: Chains, operand: str) -> Dispatch:
    """Lays "a" or "b" out in its view "panels"."""
    size = chains.panels_size(product.views[operand]) // 4
    items = chains.count * chains.padded
    groups = size // (TILE * items) * ceil_div(items, _PACKED_PER_THREAD)
    views = {"a": product.a, "b": product.b, "panels": View.packed(F32, [size], scratch=f"{operand} panels")}
    return chains.dispatch("float_pack", groups, views, TILE, {"operand": operand}, padded=chains.padded)


def tiles(product: Product, chains: Chains, operands: dict[str, View], target: Target) -> Plan:
    count = ceil_div(product.m, TILE) * ceil_div(product.n, TILE) * product.batches
    params = {"padded": chains.padded, "a_ne2": product.a.ne[2], "a_ne3": product.a.ne[3]}
    sums = chains.dispatch("float_tiled", count, operands, 256, {"depth": chains.depth}, **params)
    return in_two_passes(sums, product, chains, target)


def in_two_passes(sums: Dispatch, product: Product, chains: Chains, target: Target) -> Plan:
    """Runs a kernel that includes float_parts.wgsl, and then the pass that makes its sums exact and final.

    If that kernel has too few threads to fill the GPU, each chain gets workgroups of its own.
    """
    temp, outputs = _temp(product, chains), product.out.elements
    full = _SOFTWARE_THREADS if target.hardware.software else _GPU_THREADS
    split = sums.groups * sums.threads < full and chains.longest >= _WORTH_A_SPLIT
    split &= temp.extent <= scratch_limit(target)
    parts = {"out": product.out} | ({"temp": temp} if split else {})
    groups = sums.groups * (chains.count if split else 1)
    yield replace(sums, groups=groups, views={**sums.views, **parts}, constants={**sums.constants, "split": split})
    if split:
        constants = FINISHES | {"redo": True}
        yield chains.dispatch("float_finalize", ceil_div(outputs, _THREADS), product.views | parts, constants=constants)
    else:
        yield chains.dispatch("float_repair", ceil_div(outputs, 512), product.views, 512, FINISHES)
