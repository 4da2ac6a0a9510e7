"""The windows that slide over images, as convolutions and pools see them, and cutting them to fit the adapter."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

from ggml_gpu.core.dispatch import Plan
from ggml_gpu.core.errors import require
from ggml_gpu.core.view import View
from ggml_gpu.ops.copy import copy_bits
from ggml_gpu.ops.target import Target

_REACH = 1 << 30  # kernels keep coordinates in 32 bits, where a negative one must not wrap into the image


@dataclass(frozen=True)
class Slide:
    """Along one axis, tap t of output i reads the pixel at i * step + t * dilation - pad."""

    outputs: int = 1
    taps: int = 1
    step: int = 1
    pad: int = 0
    dilation: int = 1


def slides(outputs: Sequence[int], taps: Sequence[int], settings: Sequence[int]) -> tuple[Slide, ...]:
    """All three axes, from ggml's settings for the first few: their steps, then their pads, then their dilations."""
    count = len(outputs)
    given = (Slide(outputs[axis], taps[axis], *settings[axis::count]) for axis in range(count))
    return (*given, Slide(), Slide())[:3]


@dataclass(frozen=True)
class Patches:
    """A row of elements, in (channel, z, y, x) order, for each output pixel of each image. Outside it they are zero."""

    image: View  # the first: width, height, depth and channels
    images: int
    image_stride: int
    slides: tuple[Slide, ...]

    @staticmethod
    def of(batch: View, slides: tuple[Slide, ...]) -> "Patches":
        """Over a view of width, height, channels and images."""
        ne, nb = batch.ne, batch.nb
        return Patches(replace(batch, ne=(*ne[:2], 1, ne[2]), nb=(*nb[:2], 0, nb[2])), ne[3], nb[3], slides)

    @property
    def length(self) -> int:
        return self.image.ne[3] * math.prod(slide.taps for slide in self.slides)

    @property
    def pixels(self) -> int:
        return math.prod(slide.outputs for slide in self.slides)

    @property
    def view(self) -> View:
        """What a kernel binds as "b": a row for each patch, and every row is all the memory of the images."""
        size = self.image.type.size
        extent = self.image.extent + (self.images - 1) * self.image_stride
        return replace(self.image, ne=(extent // size, self.pixels, self.images, 1), nb=(size, 0, 0, 0))

    @property
    def params(self) -> dict[str, int]:
        params = {"channels": self.image.ne[3], "channel_stride": self.image.nb[3], "image_stride": self.image_stride}
        for axis, slide in enumerate(self.slides):
            fields = asdict(slide) | {"size": self.image.ne[axis], "stride": self.image.nb[axis]}
            params |= {f"{name}{axis}": value for name, value in fields.items()}
        return params

    @property
    def has_depth(self) -> bool:
        return self.image.ne[2] > 1 or self.slides[2] != Slide()

    def check(self, target: Target) -> None:
        require(self.length and self.image.elements, "the kernel or the image is empty")
        for slide, size in zip(self.slides, self.image.ne, strict=False):
            require(min(slide.step, slide.dilation, slide.taps) > 0, "steps, dilations and windows must be positive")
            reach = slide.outputs * slide.step + slide.taps * slide.dilation + abs(slide.pad)
            require(max(reach, size) < _REACH, f"coordinates must stay below {_REACH:,}")
        limit = target.hardware.binding_size
        window = math.prod(
            min(size, (s.taps - 1) * s.dilation + 1) for s, size in zip(self.slides, self.image.ne, strict=False)
        )
        largest = max(window * self.image.ne[3], self.length)
        require(largest * 4 <= limit, f"one window is larger than this adapter's limit of {limit:,} bytes")

    def of_images(self, start: int, stop: int) -> "Patches":
        image = replace(self.image, offset=self.image.offset + start * self.image_stride)
        return replace(self, image=image, images=stop - start)

    def cropped(self, axis: int, start: int, stop: int) -> "Patches":
        """These outputs along an axis, with only the part of the image that they read."""
        slide, size = self.slides[axis], self.image.ne[axis]
        low = start * slide.step - slide.pad
        high = low + (stop - start - 1) * slide.step + (slide.taps - 1) * slide.dilation + 1
        first = min(max(low, 0), size - 1)
        changed = replace(slide, outputs=stop - start, pad=first - low)
        return replace(
            self,
            image=self.image.slice(axis, first, min(max(high, first + 1), size)),
            slides=(*self.slides[:axis], changed, *self.slides[axis + 1 :]),
        )

    def last(self) -> "Patches":
        """The last patch alone."""
        patches = self.of_images(self.images - 1, self.images)
        for axis, slide in enumerate(self.slides):
            patches = patches.cropped(axis, slide.outputs - 1, slide.outputs)
        return patches


class Piece(NamedTuple):
    patches: Patches
    out: View  # channels, pixels and images
    first_channel: int = 0


def planes(out: View, patches: Patches) -> View:
    """A contiguous result that has a plane for each channel, on a piece's axes."""
    channels = out.elements // (patches.pixels * patches.images)
    return View.packed(out.type, (patches.pixels, channels, patches.images), out.memory, out.offset).permuted(
        1, 0, 2, 3
    )


def in_pieces(whole: Piece, target: Target, plan: Callable[[Piece], Plan], channels: int | None = None) -> Plan:
    """Plans pieces that fit, of at most so many channels. An image that is spread too far is gathered into scratch."""
    limit = target.hardware.binding_size
    for piece in _pieces(whole, limit, channels or whole.out.ne[0]):
        image = piece.patches.image
        if image.extent > limit:
            gathered = View.packed(image.type, image.ne, scratch="gathered image")
            yield from copy_bits(image, gathered, target)
            piece = piece._replace(patches=replace(piece.patches, image=gathered))
        yield from plan(piece)


def _pieces(piece: Piece, limit: int, channels: int) -> Iterator[Piece]:
    patches, out, first = piece
    out_too_large = out.extent > limit
    if patches.images > 1 and (out_too_large or patches.view.extent > limit):
        halves = [Piece(patches.of_images(*half), out.slice(2, *half), first) for half in _halves(patches.images)]
    elif out.ne[0] > channels or (out_too_large and out.ne[0] > 1 and out.nb[0] > out.nb[1]):
        halves = [Piece(patches, out.slice(0, *half), first + half[0]) for half in _halves(out.ne[0])]
    elif patches.pixels > 1 and (out_too_large or patches.image.packed_size > limit):
        # Only a cut along the outermost axis leaves each half's pixels consecutive.
        axis = max(axis for axis, slide in enumerate(patches.slides) if slide.outputs > 1)
        count = patches.slides[axis].outputs
        inner = patches.pixels // count
        halves = [
            Piece(patches.cropped(axis, start, stop), out.slice(1, start * inner, stop * inner), first)
            for start, stop in _halves(count)
        ]
    else:
        yield piece if patches.image.packed_size <= limit else Piece(patches.last(), out, first)
        return
    for half in halves:
        yield from _pieces(half, limit, channels)


def _halves(length: int) -> list[tuple[int, int]]:
    return [(0, length // 2), (length // 2, length)]
