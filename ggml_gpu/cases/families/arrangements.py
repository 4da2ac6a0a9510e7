"""Cases of the ops that place elements by their index."""

from collections.abc import Iterator
from typing import Any

from ggml_gpu.cases.case import Case
from ggml_gpu.cases.inputs import KINDS, Inputs
from ggml_gpu.core.enums import ENUMS
from ggml_gpu.core.types import BY_NAME
from ggml_gpu.cpu.profile import STOCK_PROFILES


def _tensor(g: Any, inputs: Inputs, type: str, *shape: int) -> Any:
    if type in ("f32", "f16"):
        return g.tensor(inputs.matrix(type, *shape))
    return g.tensor(inputs.bytes(*shape[:-1], BY_NAME[type].row_size(shape[-1])), type)


def _applied(op: str, type: str, shape: tuple[int, ...], *arguments: Any, profile: str = "avx2") -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        return getattr(g, op)(_tensor(g, inputs, type, *shape), *arguments)

    return Case(op, f"{type} {list(shape)} with {list(arguments)}", build, "subnormal", profile)


def _joined(type: str, dim: int) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        block = BY_NAME[type].block
        ne = [7 * block, 5, 3, 2]
        a = _tensor(g, inputs, type, *ne[::-1])
        ne[dim] = 4 * (block if dim == 0 else 1)
        if block > 1:
            return g.concat(a, _tensor(g, inputs, type, *ne[::-1]), dim)
        return g.concat(a, g.transpose(_tensor(g, inputs, type, ne[3], ne[2], ne[0], ne[1])), dim)

    return Case("concat", f"{type} along {dim}", build)


def _overlaid(op: str, type: str, *layout: int) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        return getattr(g, op)(_tensor(g, inputs, type, 2, 4, 5, 9), _tensor(g, inputs, type, 2, 2, 3, 6), *layout)

    return Case(op, f"{type} at {list(layout)}", build, "heavy")


def _added_by_id(length: int, kind: str) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        ids = g.view_2d(g.tensor(inputs.integers(9, 5, 8) - 1), 3, 5, 32, 4)
        return g.add_id(g.tensor(inputs.floats(2, 5, 3, length)), g.tensor(inputs.floats(8, length)), ids)

    return Case("add_id", f"rows of {length}", build, kind)


def _counted(start: float, stop: float, step: float, profile: str) -> Case:
    return Case("arange", f"{start} to {stop} by {step}", lambda g, _: g.arange(start, stop, step), profile=profile)


def _embedded(dim: int, profile: str) -> Case:
    def build(g: Any, inputs: Inputs) -> Any:
        return g.timestep_embedding(g.tensor(inputs.floats(9) * 512), dim, 10000)

    return Case("timestep_embedding", f"of {dim}", build, profile=profile)


def _tiled_like(g: Any, inputs: Inputs) -> Any:
    return g.repeat(g.tensor(inputs.floats(1, 6)), g.tensor(inputs.floats(3, 5, 12)))


def cases() -> Iterator[Case]:
    shape = (2, 3, 5, 7)
    for type in ("f32", "f16", "i8", "i64", "q8_0"):
        yield from (_joined(type, dim) for dim in range(4))
    for type in ("f32", "f16", "i32"):
        yield from (_applied("repeat_4d", type, shape, *ne) for ne in ((21, 5, 6, 2), (28, 10, 3, 4)))
    yield Case("repeat", "like another", _tiled_like)
    for type in ("f32", "f16"):
        yield from (_applied("fill", type, (3, length), value) for length, value in ((7, 0.1), (8, -1e-40)))
    for op in ("pad", "pad_circular"):
        yield _applied(op, "f32", shape, 9, 2, 0, 1)
    for op in ("pad_ext", "pad_ext_circular"):
        yield from (
            _applied(op, "f32", shape, *counts) for counts in ((1, 2, 3, 4, 0, 1, 2, 0), (-2, 3, 1, -2, 0, 0, 0, 0))
        )
    yield from (_applied("pad_reflect_1d", "f32", shape, *counts) for counts in ((6, 3), (0, 6)))
    yield from (_applied("roll", "f32", shape, *shifts) for shifts in ((3, -2, 1, -1), (-6, 0, 0, 0)))
    for kind in ENUMS["tri"]:
        yield from (_applied("tri", type, (2, side, side), kind) for type, side in (("f32", 12), ("f16", 7)))
    yield from (_applied("diag", type, (2, 3, 1, side)) for type, side in (("f32", 12), ("f16", 7)))
    yield from (_overlaid(op, type, 36, 360, 720, 44) for op, type in (("set", "f32"), ("set", "i32"), ("acc", "f32")))
    yield _overlaid("set_1d", "f32", 8)
    yield _overlaid("set_2d", "f32", 28, 8)
    yield from (_added_by_id(length, kind) for length in (7, 32) for kind in KINDS)
    for profile in STOCK_PROFILES:
        yield _counted(-3.3, 90.0, 0.7, profile)
        yield _embedded(321, profile)
