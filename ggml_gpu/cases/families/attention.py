"""Cases of flash_attn_ext, on each of the CPU's paths."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.cases.case import Case
from ggml_gpu.cases.inputs import KINDS, Inputs
from ggml_gpu.core.types import BY_NAME
from ggml_gpu.cpu.profile import STOCK_PROFILES


@dataclass(frozen=True)
class Attention:
    queries: int = 1
    keys: int = 150
    size: int = 64
    value_size: int = 0  # if not `size`
    heads: int = 4
    cache_heads: int = 2
    streams: int = 1
    k: str = "f16"
    v: str = "f16"
    mask: bool = True
    mask_heads: int = 1
    mask_streams: int = 1
    listed: bool = False  # whether there is kv_rows
    sinks: bool = False
    max_bias: float = 0.0
    softcap: float = 0.0
    scale: float = 0.3
    climb: float = 0.0  # what the mask adds from key 128 on
    sparse: bool = False  # whether nearly all values are zero, so that the least weights show
    # The one operand that takes the case's kind of input. If all did, a NaN or a huge score would hide the rest.
    only: str = ""

    def case(self, kind: str = "random", profile: str = "avx2", threads: int = 4, quick: bool = False) -> Case:
        changed = [f"{f.name}={getattr(self, f.name)}" for f in fields(self) if getattr(self, f.name) != f.default]
        detail = " ".join([*changed, f"threads={threads}"])
        return Case("flash_attn_ext", detail, self.build, kind, profile, threads, quick=quick)

    def build(self, g: Any, inputs: Inputs) -> Any:
        q = inputs.floats(self.streams, self.queries, self.heads, self.size, kind=self._kind("q"))
        operands = [
            g.permute(g.tensor(q), 0, 2, 1, 3),
            self._cache(g, inputs, "k", self.k, self.size),
            self._cache(g, inputs, "v", self.v, self.value_size or self.size),
        ]
        biases = self._biases(inputs)
        numbers = (self.scale, self.max_bias, self.softcap)
        if self.listed:
            rows = inputs.integers(self._cells, self.streams, self.keys)
            rows[:, 5::11] = -1
            biases[..., 5::22] = -np.inf  # the CPU needs only some of its paths' padding to be masked
            result = g.flash_attn_ext_rows(*operands, g.tensor(biases), g.tensor(rows), *numbers)
        else:
            result = g.flash_attn_ext(*operands, g.tensor(biases) if self.mask else None, *numbers)
        if self.sinks:
            # Near the highest scores, so that both the sink and the keys show in the total.
            return g.flash_attn_ext_add_sinks(result, g.tensor(8 + 2 * inputs.floats(self.heads, kind="random")))
        return result

    @property
    def _cells(self) -> int:
        return self.keys + 9

    def _kind(self, operand: str) -> str | None:
        return None if self.only in ("", operand) else "random"

    def _cache(self, g: Any, inputs: Inputs, name: str, type: str, size: int) -> Any:
        """The first cells of a cache that is laid out as llama.cpp's is."""
        streams, cells = (1, self._cells) if self.listed else (self.streams, self.keys)
        data = inputs.matrix(type, streams, self._cells, self.cache_heads, size, kind=self._kind(name))
        keys = np.arange(self._cells)
        if inputs.kind == "special" or self.climb:
            # Only some keys take the kind, so that some rows mask them all or climb away from them.
            spared = keys >= 128 if self.climb else keys % 90 < 86
            data[:, spared] = inputs.matrix(type, *data.shape[:3], size, kind="random")[:, spared]
        if self.sparse and name == "v":
            data *= inputs.integers(40, *data.shape) == 0
        row = BY_NAME[type].row_size(size)
        cell = row * self.cache_heads
        return g.view_4d(g.tensor(data, type), size, cells, self.cache_heads, streams, cell, row, cell * self._cells, 0)

    def _biases(self, inputs: Inputs) -> NDArray[np.float16]:
        """A causal mask with holes. Some rows begin late, and some see nothing."""
        shape = (self.mask_streams, self.mask_heads, self.queries, self.keys)
        biases = inputs.floats(*shape, dtype="float16", kind="random")
        query, key = np.ogrid[: self.queries, : self.keys]
        biases += np.float16(self.climb) * (key >= 128)
        future = key > (query + 1) * (self.keys * 7 // 8) // self.queries
        hidden = future | ((query % 5 == 4) & (key < 70)) | (query % 16 == 1) | (inputs.integers(8, *shape) == 0)
        biases[hidden] = -np.inf
        return biases


_ROWS = Attention(queries=5)
_SPLIT = Attention(keys=600)
_TILED = Attention(queries=75, heads=2, cache_heads=1)
_PATHS = (_ROWS, _SPLIT, _TILED)
# Scores that lie hundreds apart, so that weights and factors are tiny, subnormal or zero.
_STEEP = 4.0


def _inputs(shape: Attention, profile: str) -> Iterator[Case]:
    yield shape.case(profile=profile, quick=shape is _ROWS and profile == "avx2")
    for kind in ("random", "heavy", "zero", "subnormal", "special"):
        yield replace(shape, scale=_STEEP, only="v").case(kind, profile)
    for kind in KINDS[1:]:
        for only in ("q", "k", ""):
            yield replace(shape, only=only).case(kind, profile)
    yield replace(shape, scale=_STEEP, sparse=True).case(profile=profile)
    yield replace(shape, keys=shape.keys + 50, climb=92.0, sparse=True).case(profile=profile)
    # Large enough that scores made of subnormal products matter.
    yield replace(shape, scale=2.0**126, only="q").case("subnormal", profile)


def cases() -> Iterator[Case]:
    for profile in STOCK_PROFILES:
        for shape in _PATHS:
            yield from _inputs(shape, profile)
            # Head sizes with spare vectors, and with tails.
            yield replace(shape, size=88 if profile == "avx2" else 112, value_size=136).case(profile=profile)
            yield replace(shape, size=45, value_size=67, mask=False, sinks=True).case(profile=profile)
            yield replace(shape, heads=128 // shape.queries * 2, sinks=True).case(profile=profile)
            options = replace(shape, heads=6, mask_heads=2, sinks=True, max_bias=8.0, softcap=10.0)
            yield options.case(profile=profile)
            for kind in ("random", "subnormal", "overflow"):
                yield replace(shape, k="f32", v="f32", scale=_STEEP, only="v").case(kind, profile)
            yield replace(shape, k="f32", v="f32", keys=shape.keys + 50, climb=102.0, only="v").case(
                "overflow", profile
            )
        for type in ("q8_0", "q4_0", "bf16", "f8_e4m3"):
            yield replace(_ROWS, k=type, v=type, scale=0.01).case(profile=profile)
    for threads in (1, 3, 16, 256):
        yield replace(_SPLIT, scale=_STEEP).case(threads=threads)
        yield replace(_TILED, queries=140, only="v").case("special", threads=threads)
    for shape in _PATHS:
        yield shape.case(profile="invariant")
        yield replace(shape, streams=4, mask_streams=2).case()
        yield replace(shape, streams=2, mask_streams=2, listed=True).case()
    yield replace(_ROWS, streams=2, listed=True, k="q8_0", v="q8_0", scale=0.01).case()
    for k, v in (("q5_0", "f16"), ("q4_1", "q5_1"), ("q5_1", "q4_1"), ("iq4_nl", "iq4_nl"), ("q1_0", "q2_0")):
        yield replace(_ROWS, size=128, k=k, v=v, scale=0.003).case()
    # Llama 3's heads, in numbers that share workgroups.
    llama = Attention(keys=768, size=128, heads=32, cache_heads=8)
    yield llama.case(threads=16)
    yield replace(llama, queries=128, keys=128, heads=4, cache_heads=1).case(threads=1)
    # More keys than lavapipe lets one invocation loop over.
    for shape in (Attention(queries=2), Attention(), Attention(queries=64)):
        yield replace(shape, keys=2500, heads=1, cache_heads=1).case(threads=3)
