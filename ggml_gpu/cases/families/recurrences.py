"""Cases of the ops of recurrent models. Their states have rows with and without a tail, on both kinds of CPU."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ggml_gpu.cases.case import Case
from ggml_gpu.cases.inputs import KINDS, Inputs
from ggml_gpu.cpu.profile import STOCK_PROFILES


def conv(width: int, tokens: int, **settings: Any) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        return g.ssm_conv(g.tensor(inputs.floats(2, 37, width - 1 + tokens)), g.tensor(inputs.floats(37, width)))

    return Case("ssm_conv", f"width {width}, {tokens} tokens", build, **settings)


def selective_scan(length: int, tokens: int, *, mamba: int = 2, kept: int = 1, **settings: Any) -> Case:
    """x, B and C are parts of one tensor, as in the models."""
    dim, heads, groups, sequences = (1, 22, 1, 2) if mamba == 1 else (7, 6, 2, 2)
    row = 4 * (dim * heads + 2 * groups * length)

    def build(g: Any, inputs: Inputs) -> Any:
        whole = g.tensor(inputs.floats(sequences, tokens, row // 4))
        x, b, c = (
            g.view_4d(whole, size, count, tokens, sequences, 4 * size, row, row * tokens, 4 * offset)
            for size, count, offset in (
                (dim, heads, 0),
                (length, groups, dim * heads),
                (length, groups, dim * heads + groups * length),
            )
        )
        steps = g.tensor(inputs.floats(sequences, tokens, heads, kind="heavy" if tokens < 20 else "random"))
        rates = g.tensor(-np.abs(inputs.floats(heads, length if mamba == 1 else 1, kind="random")))
        states = g.tensor(inputs.floats(3, heads, dim, length))
        return g.ssm_scan(states, x, steps, rates, b, c, g.tensor(np.array([2, 0], np.int32)), kept)

    return Case("ssm_scan", f"Mamba-{mamba}, rows of {length}, {tokens} tokens, {kept} kept", build, **settings)


def delta_net(size: int, tokens: int, *, gates: int = 1, kept: int = 1, heads: int = 2, **settings: Any) -> Case:
    """q is permuted, and has one sequence for both; k has one head for all."""

    def build(g: Any, inputs: Inputs) -> Any:
        q = g.permute(g.tensor(inputs.floats(1, heads, tokens, size)), 0, 2, 1, 3)
        k = g.tensor(inputs.floats(2, tokens, 1, size) / 16)
        v = g.tensor(inputs.floats(2, tokens, heads, size))
        decay = g.tensor(-np.abs(inputs.floats(2, tokens, heads, gates, kind="heavy")) / 8)
        beta = g.tensor(np.abs(inputs.floats(2, tokens, heads, 1, kind="random")) / 2)
        return g.gated_delta_net(q, k, v, decay, beta, g.tensor(inputs.floats(2, heads, size, size)), kept)

    detail = f"{heads} heads of {size}, {gates} gates, {tokens} tokens, {kept} kept"
    return Case("gated_delta_net", detail, build, **settings)


def linear_attention(op: str, size: int, tokens: int, **settings: Any) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        def operands(count: int) -> list[Any]:
            return [g.tensor(inputs.floats(2 * tokens, 2, size) / 2) for _ in range(count)]

        state = g.tensor(inputs.floats(2 * 2 * size, size).reshape(2, -1))
        if op == "rwkv_wkv6":
            return g.rwkv_wkv6(*operands(3), g.tensor(inputs.floats(2, size)), *operands(1), state)
        return g.rwkv_wkv7(*operands(6), state) if op == "rwkv_wkv7" else g.gated_linear_attn(*operands(4), state, 0.3)

    return Case(op, f"heads of {size}, {tokens} tokens", build, **settings)


def cases() -> Iterator[Case]:
    for profile in STOCK_PROFILES:
        for kind in KINDS if profile == "avx2" else ("heavy",):
            yield from (conv(width, 11, kind=kind, profile=profile) for width in (3, 4, 9, 31))
            yield selective_scan(141, 11, kept=3, kind=kind, profile=profile)
            yield selective_scan(16, 11, mamba=1, kind=kind, profile=profile)
            yield delta_net(77, 10, kept=3, kind=kind, profile=profile)
            yield linear_attention("rwkv_wkv6", 21, 9, kind=kind, profile=profile)
            yield linear_attention("gated_linear_attn", 21, 9, kind=kind, profile=profile)
            yield linear_attention("rwkv_wkv7", 64, 3, kind=kind, profile=profile)
        yield from (linear_attention(op, 31, 2, profile=profile) for op in ("rwkv_wkv6", "gated_linear_attn"))
        yield conv(4, 1, profile=profile)
        yield selective_scan(141, 1, profile=profile)
        yield delta_net(128, 2, gates=128, profile=profile)
    # More tokens than a software adapter takes in one dispatch.
    yield selective_scan(141, 230, kept=20)
    yield delta_net(13, 700, gates=13, heads=1)
    yield delta_net(77, 1, profile="invariant")
