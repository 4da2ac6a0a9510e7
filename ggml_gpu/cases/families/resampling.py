"""Cases of upscale and the pools."""

from collections.abc import Iterator
from typing import Any

from ggml_gpu.cases.case import Case
from ggml_gpu.cases.inputs import KINDS, Inputs
from ggml_gpu.cpu.profile import STOCK_PROFILES

MODES = ("nearest", "bilinear", "bicubic", "bilinear|antialias")


def resized(mode: str, before: tuple[int, ...], after: tuple[int, ...], turn: bool = False, **settings: Any) -> Case:
    """The shapes are in NumPy's order."""

    def build(g: Any, inputs: Inputs) -> Any:
        a = g.tensor(inputs.floats(*before))
        return g.interpolate(g.permute(a, 2, 0, 1, 3) if turn else a, *after[::-1], mode)

    return Case("upscale", f"{mode} {before}{' turned' if turn else ''} to {after}", build, **settings)


def _upscaled(mode: str, factor: int) -> Case:
    return Case("upscale", f"{mode} by {factor}", lambda g, x: g.upscale(g.tensor(x.floats(3, 9, 14)), factor, mode))


def pooled(op: str, shape: tuple[int, ...], *window: float, type: str = "f32", **settings: Any) -> Case:
    name = "pool_1d" if len(window) == 3 else "pool_2d"

    def build(g: Any, inputs: Inputs) -> Any:
        return getattr(g, name)(g.tensor(inputs.matrix(type, *shape)), op, *window)

    return Case(name, f"{op} {type} {shape} by {window}", build, **settings)


def cases() -> Iterator[Case]:
    for mode in MODES:
        yield from (_upscaled(mode, factor) for factor in (2, 3))
        for profile in STOCK_PROFILES:
            yield from (resized(mode, (2, 3, 7, 5), (3, 5, 11, 13), kind=kind, profile=profile) for kind in KINDS)
            yield resized(mode, (5, 7, 41, 53), (2, 3, 9, 11), profile=profile)
            yield resized(f"{mode}|align_corners", (2, 6, 11, 9), (2, 7, 23, 5), turn=True, profile=profile)
        yield resized(f"{mode}|align_corners", (1, 2, 4, 1), (1, 2, 1, 3))
        yield resized(mode, (1, 1, 2, 1021), (1, 1, 3, 4999))
    for op in ("max", "avg"):
        for profile in STOCK_PROFILES:
            for kind in KINDS:
                yield pooled(op, (2, 3, 10, 11), 3, 2, 2, 1, 1.0, 1.0, kind=kind, profile=profile)
                yield pooled(op, (2, 3, 4, 37), 5, 2, 2, kind=kind, profile=profile)
            yield pooled(op, (2, 5, 259), 128, 3, 64, 2, 64.0, 1.0, profile=profile)
        yield pooled(op, (3, 9, 9), 2, 2, 2, 2, 0.5, 0.5, type="f16", kind="heavy")
        yield pooled(op, (2, 4, 5), 2, 1, 1, 1, 3.0, 2.0)  # some windows are all padding
        yield pooled(op, (3, 6), 2, 1, 3)
        yield pooled(op, (3, 1000), 1000, 1000, 0, type="f16")
