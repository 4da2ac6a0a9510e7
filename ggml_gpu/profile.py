"""Profiles: the CPU builds of ggml that the backend can equal, as data that the kernels read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from ggml_gpu.errors import ArgumentError

MAX_THREADS = 256


@dataclass(frozen=True)
class LaneOrder:
    """How a CPU sums a dot product of floats: element k goes by fma to lane k % lanes."""

    # The lanes are added in rounds. In each, lane i takes lane i + distance.
    tree: tuple[int, ...]
    # What becomes of the elements after the last whole step: a step padded with zeros,
    # or rounded products added to the total one by one, in f32 or in f64.
    tail: Literal["padded", "f32", "f64"]
    # Before that tail, whole vectors of this many elements go to the first lanes.
    spare_vector: int = 0
    # The compiler vectorises an f32 tail by this many, and fuses only what is left over.
    tail_vector: int = 1
    # Whether the second operand is rounded to f16 first.
    halve: bool = False

    @property
    def lanes(self) -> int:
        return 1 << len(self.tree)


@dataclass(frozen=True)
class Profile:
    name: str
    dot: Mapping[str, LaneOrder]  # vec_dot for each float type
    tinyblas: LaneOrder | None = None
    tiled: bool = False
    repack: bool = False
    vector: int = 8  # floats to a register, in the loops outside products
    # ggml's use_ref: attention always goes row by row, and no hint is followed.
    reference: bool = False
    # False for March 2023, of which only the float products are copied.
    modern: bool = True


AVX2 = Profile(
    "avx2",
    dot={
        "f32": LaneOrder((16, 8, 4, 1, 2), "f32", tail_vector=4),
        "f16": LaneOrder((8, 16, 4, 2, 1), "f64", spare_vector=8),
    },
    tinyblas=LaneOrder((4, 2, 1), "padded"),
    tiled=True,
    repack=True,
)

AVX512 = Profile(
    "avx512",
    dot={
        "f32": LaneOrder((32, 16, 8, 4, 2, 1), "f32", tail_vector=8),
        "f16": LaneOrder((16, 32, 8, 4, 2, 1), "f64", spare_vector=16),
    },
    tinyblas=LaneOrder((8, 4, 2, 1), "padded"),
    tiled=True,
    repack=True,
    vector=16,
)

INVARIANT = Profile("invariant", dot=AVX2.dot, reference=True)

MARCH_2023 = Profile(
    "2023",
    dot={"f32": LaneOrder((8, 16, 4, 1, 2), "f64"), "f16": LaneOrder((8, 16, 4, 1, 2), "f64", halve=True)},
    modern=False,
)

PROFILES = {profile.name: profile for profile in (AVX2, AVX512, INVARIANT, MARCH_2023)}
# The default builds of today's ggml. Every op has cases for each.
STOCK_PROFILES = [name for name, profile in PROFILES.items() if profile.modern and not profile.reference]


def profile_named(name: str) -> Profile:
    if name not in PROFILES:
        raise ArgumentError(f"unknown profile {name!r}; the profiles are {', '.join(map(repr, PROFILES))}")
    return PROFILES[name]


def checked_threads(threads: int) -> int:
    if not isinstance(threads, int) or not 1 <= threads <= MAX_THREADS:
        raise ArgumentError(f"threads must be a whole number from 1 to {MAX_THREADS}, not {threads!r}")
    return threads
