"""The SIMD lanes in which each build sums a dot product of floats."""

from dataclasses import replace

from ggml_gpu.cpu.orders import LaneOrder
from ggml_gpu.cpu.traits import RELEASE_2023, Traits

_VEC_DOT = {
    "avx2": {
        "f32": LaneOrder((16, 8, 4, 1, 2), "f32"),
        "f16": LaneOrder((8, 16, 4, 2, 1), "f64", spare_vector=8),
        "bf16": LaneOrder((16, 8, 4, 2, 1), "f64", wide_parts=1),
        "f8_e4m3": LaneOrder((16, 8, 4, 1, 2), "f32"),
    },
    "avx512": {
        "f32": LaneOrder((32, 16, 8, 4, 2, 1), "f32"),
        "f16": LaneOrder((16, 32, 8, 4, 2, 1), "f64", spare_vector=16),
        "bf16": LaneOrder((8, 4, 2, 1, 16), "f64", wide_parts=2),
        "f8_e4m3": LaneOrder((32, 16, 8, 4, 2, 1), "f32"),
    },
}
_OF_2023 = {"f32": LaneOrder((8, 16, 4, 1, 2), "f64"), "f16": LaneOrder((8, 16, 4, 1, 2), "f64", halve=True)}
_ONE_REGISTER = {"avx2": LaneOrder((4, 2, 1), "padded"), "avx512": LaneOrder((8, 4, 2, 1), "padded")}

AMX_F16 = _ONE_REGISTER["avx512"]  # its buffer type multiplies these with AVX-512 alone


def vec_dot_orders(traits: Traits) -> dict[str, LaneOrder]:
    """For each float type."""
    if traits.release == RELEASE_2023:
        return _OF_2023
    orders = _VEC_DOT[traits.isa]
    return orders | {
        "f32": replace(orders["f32"], tail_vector=traits.f32tail),
        "f8_e4m3": replace(orders["f8_e4m3"], tail_vector=traits.f8tail),
        "bf16": replace(orders["bf16"], pairs=traits.bf16),
    }


def tinyblas_orders(traits: Traits) -> dict[str, LaneOrder]:
    """For each float type that it takes."""
    order = _ONE_REGISTER[traits.isa]
    return {"f32": order, "f16": order, "bf16": replace(order, pairs=traits.bf16)} if traits.tinyblas else {}
