"""Seeded graphs of many ops. Their parts are the patterns that fusion looks for, each often spoilt in one way."""

import random
from typing import Any

import numpy as np

from ggml_gpu.cases.case import Case
from ggml_gpu.cases.inputs import KINDS, Inputs

_WIDTH, _HEADS, _CELLS = 256, 4, 16
_QUANTIZED = ("q4_0", "q8_0", "q4_k", "q6_k")
_SAME = (1, 1, 1, 1, 1, 1)  # the strides, padding and dilation that keep an image's size


def random_case(seed: int, profile: str) -> Case:
    choices = random.Random(seed)
    kind, threads, repack = choices.choice(KINDS + ("random",) * 6), choices.choice((1, 3, 4)), choices.random() < 0.8
    return Case("graph", str(seed), lambda g, inputs: _Graph(g, inputs, seed).build(), kind, profile, threads, repack)


class _Graph:
    """Each part takes and gives F32 matrices of one shape."""

    def __init__(self, g: Any, inputs: Inputs, seed: int) -> None:
        self.g, self.inputs, self.random = g, inputs, random.Random(seed)
        self.tokens = self.random.choice((1, 1, 1, 2, 5, 9))
        self.seen = [g.tensor(inputs.floats(self.tokens, _WIDTH))]
        self.wanted: list[Any] = []  # beside the last result

    def build(self) -> Any:
        parts = (self.feed_forward, self.attention, self.float_product, self.convolution, self.experts, self.small_ops)
        for part in self.random.choices(parts, (4, 3, 2, 2, 1, 2), k=self.random.randint(2, 4)):
            self.seen.append(part(self.seen[-1]))
        result = self.seen[-1]
        for one in self.wanted:  # side by side, as a sum could hide a last bit
            flat = self.g.cont_2d(one, _WIDTH, int(np.prod(list(one.ne))) // _WIDTH)
            result = self.g.concat(*self.shuffled(result, flat), 1)
        return self.g.cont(result)

    def often(self, share: float = 0.2) -> bool:
        return self.random.random() < share

    def shuffled(self, *tensors: Any) -> list[Any]:
        return self.random.sample(tensors, len(tensors))

    def floats(self, *shape: int, dtype: str = "float32") -> Any:
        return self.g.tensor(self.inputs.floats(*shape, dtype=dtype, kind=None if self.often() else "random"))

    def spoilt(self, x: Any) -> Any:
        """A result between two ops. It may get another reader, or be read through a view."""
        g = self.g
        if self.often(0.15):
            self.wanted.append(x)
        if self.often(0.1):
            return g.reshape_4d(x, *x.ne)
        if self.often(0.05):
            return g.cont(g.transpose(g.cont(g.transpose(x))))
        return x

    def product(self, x: Any, type: str, rows: int = _WIDTH) -> Any:
        weight = self.g.tensor(self.inputs.matrix(type, rows, x.ne[0], kind="random"), type, weight=not self.often())
        return self.spoilt(self.g.mul_mat(weight, x))

    def with_operand(self, op: str, x: Any) -> Any:
        """Adds or multiplies by a row, a number, a matrix or an earlier result."""
        shape = self.random.choice([(_WIDTH,)] * 3 + [(1,), (_WIDTH // 2,), (self.tokens, 1), (self.tokens, _WIDTH)])
        operand = self.random.choice([x, *self.seen]) if self.often(0.4) else self.floats(*shape)
        operand = self.g.sqr(operand) if self.often(0.1) else operand  # which is made after x
        pair = self.shuffled(x, operand) if tuple(operand.ne) == tuple(x.ne) else (x, operand)
        return self.spoilt(getattr(self.g, op)(*pair))

    def normed(self, x: Any) -> Any:
        x = self.spoilt(self.g.norm(x, 1e-5) if self.often() else self.g.rms_norm(x, 1e-5))
        if self.often(0.6):
            return self.spoilt(self.g.mul(x, self.floats(_WIDTH)))
        return self.with_operand("add" if self.often() else "mul", x)

    def siblings(self, x: Any, count: int) -> list[Any]:
        usual = self.random.choice(_QUANTIZED)
        types = [self.random.choice((*_QUANTIZED, "f16")) if self.often() else usual for _ in range(count)]
        return [self.product(self.random.choice(self.seen) if self.often(0.1) else x, type) for type in types]

    def feed_forward(self, x: Any) -> Any:
        g, x, gate = self.g, self.normed(x), self.random.choice(("swiglu", "swiglu", "geglu", "reglu"))
        if self.often():
            both = self.product(x, self.random.choice(_QUANTIZED), 2 * _WIDTH)
            gated = getattr(g, gate + self.random.choice(("", "_swapped")))(both)
        else:
            gated = getattr(g, f"{gate}_split")(*self.shuffled(*self.siblings(x, 2)))
        down = self.product(self.spoilt(gated), self.random.choice(_QUANTIZED))
        return self.with_operand("sub" if self.often(0.1) else "add", down)

    def attention(self, x: Any) -> Any:
        g, tokens, size = self.g, self.tokens, _WIDTH // _HEADS
        q, k, v = self.siblings(self.normed(x), 3)
        positions, mode = g.tensor(self.inputs.integers(900, tokens)), self.random.choice(("normal", "neox"))

        def turned(one: Any) -> Any:
            own = g.tensor(self.inputs.integers(900, tokens)) if self.often(0.1) else positions
            dims, base = size // 2 if self.often(0.1) else size, 1e6 if self.often(0.1) else 1e4
            heads = g.reshape_3d(one, size, _HEADS, tokens)
            return self.spoilt(g.rope_ext(heads, own, None, dims, mode, 0, base, 1.0, 0.0, 1.0, 0.0, 0.0))

        def cached(rows: Any) -> Any:
            cells = g.tensor(np.array(self.random.sample(range(_CELLS), tokens), np.int64))
            cache = g.set_rows(self.floats(_CELLS, _WIDTH, dtype="float16"), g.reshape_2d(rows, _WIDTH, tokens), cells)
            return g.permute(g.reshape_3d(cache, size, _HEADS, _CELLS), 0, 2, 1, 3)

        q = g.scale(turned(q), 0.01) if self.often() else turned(q)
        keys, values = cached(turned(k)), cached(turned(v) if self.often(0.1) else v)
        hidden = np.where(self.inputs.integers(3, tokens, _CELLS), 0, -np.inf).astype(np.float16)
        out = g.flash_attn_ext(g.permute(q, 0, 2, 1, 3), keys, values, g.tensor(hidden), 1e-4, 0.0, 0.0)
        return self.with_operand("add", self.product(g.reshape_2d(out, _WIDTH, tokens), "q8_0"))

    def epilogue(self, x: Any) -> Any:
        for _ in range(self.random.randint(0, 4)):
            x = self.with_operand(self.random.choice(("add", "add", "mul", "mul", "div")), x)
        return getattr(self.g, self.random.choice(("relu", "hardswish", "sigmoid", "silu", "neg")))(x)

    def float_product(self, x: Any) -> Any:
        return self.epilogue(self.product(self.g.scale(x, 0.01), self.random.choice(("f16", "f32"))))

    def convolution(self, x: Any) -> Any:
        g, op = self.g, self.random.choice(("conv_2d", "conv_2d_direct"))
        images = g.reshape_4d(g.rms_norm(x, 1e-5), 8, 8, 4, self.tokens)
        y = self.spoilt(getattr(g, op)(self.floats(4, 4, 3, 3, dtype="float16"), images, *_SAME))
        if self.often(0.7):
            y = self.spoilt(g.add(y, self.floats(*self.random.choice([(4, 1, 1)] * 3 + [(4, 1, 8), (8, 1)]))))
        return self.epilogue(g.reshape_2d(y, _WIDTH, self.tokens))

    def experts(self, x: Any) -> Any:
        g, type, tokens = self.g, self.random.choice(_QUANTIZED), self.tokens
        weights = g.tensor(self.inputs.matrix(type, 3, _WIDTH, _WIDTH, kind="random"), type, weight=not self.often())
        ids = g.tensor(np.array([self.random.sample(range(3), 2) for _ in range(tokens)], np.int32))
        both = g.mul_mat_id(weights, g.reshape_3d(self.normed(x), _WIDTH, 1, tokens), ids)
        return g.add(*(g.view_2d(both, _WIDTH, tokens, 8 * _WIDTH, 4 * _WIDTH * half) for half in range(2)))

    def small_ops(self, x: Any) -> Any:
        g, half = self.g, _WIDTH // 2
        left, right = (g.view_2d(x, half, self.tokens, 4 * _WIDTH, 4 * half * side) for side in range(2))
        rows = g.get_rows(x, g.tensor(self.inputs.integers(self.tokens, self.tokens)))
        swapped = g.concat(g.mul(right, left), g.cont(left), 0)
        y = self.random.choice((rows, swapped, g.cast(g.cast(x, "f16"), "f32"), g.soft_max(x)))
        return self.with_operand(self.random.choice(("add", "mul", "sub")), self.spoilt(y))
