"""Profiles: the CPU builds of ggml that the backend can equal, as data that the kernels read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ggml_gpu.core.errors import ArgumentError
from ggml_gpu.cpu.orders import LaneOrder

MAX_THREADS = 256
AMD_SUFFIX = "-amd"


@dataclass(frozen=True)
class Profile:
    name: str
    dot: Mapping[str, LaneOrder]  # vec_dot for each float type
    tinyblas: Mapping[str, LaneOrder] = field(default_factory=dict)  # for each float type that it takes
    # What ggml_backend_get_features lists for such a CPU, among others.
    features: frozenset[str] = frozenset()
    tiled: bool = False
    repack: bool = False
    vector: int = 8  # floats to a register, in the loops outside products
    compiler_vector: int = 8  # the same in the loops that gcc vectorises by itself
    fuses_chains: bool = True  # whether gcc makes an fma of `sum += x * y` in the loops that it leaves scalar
    # ggml's use_ref: attention always goes row by row, and no hint is followed.
    reference: bool = False
    # False for March 2023, of which only the float products are copied.
    modern: bool = True

    @property
    def recognisable(self) -> bool:
        """Whether a CPU backend that a program loads can be this profile as it stands."""
        return self.modern and not self.reference


@dataclass(frozen=True)
class Setup:
    """All that decides a CPU's bits."""

    profile: Profile
    threads: int
    repack: bool  # whether the program lets it repack weights


AVX2 = Profile(
    "avx2",
    dot={
        "f32": LaneOrder((16, 8, 4, 1, 2), "f32", tail_vector=4),
        "f16": LaneOrder((8, 16, 4, 2, 1), "f64", spare_vector=8),
        "bf16": LaneOrder((16, 8, 4, 2, 1), "f64", wide_parts=1),
        "f8_e4m3": LaneOrder((16, 8, 4, 1, 2), "fused"),
    },
    tinyblas=dict.fromkeys(("f32", "f16", "bf16"), LaneOrder((4, 2, 1), "padded")),
    features=frozenset({"AVX2", "FMA", "F16C", "LLAMAFILE", "REPACK"}),
    tiled=True,
    repack=True,
)

AVX512_NO_BF16 = Profile(
    "avx512-nobf16",
    dot={
        "f32": LaneOrder((32, 16, 8, 4, 2, 1), "f32", tail_vector=8),
        "f16": LaneOrder((16, 32, 8, 4, 2, 1), "f64", spare_vector=16),
        "bf16": LaneOrder((8, 4, 2, 1, 16), "f64", wide_parts=2),
        "f8_e4m3": LaneOrder((32, 16, 8, 4, 2, 1), "fused"),
    },
    tinyblas=dict.fromkeys(("f32", "f16", "bf16"), LaneOrder((8, 4, 2, 1), "padded")),
    features=AVX2.features | {"AVX512"},
    tiled=True,
    repack=True,
    vector=16,
    compiler_vector=16,
)

# Tuned for an Intel CPU, as by -march=native, gcc keeps its own loops to 256 bits.
AVX512_INTEL = replace(
    AVX512_NO_BF16,
    name="avx512-intel",
    dot={**AVX512_NO_BF16.dot, "f32": replace(AVX512_NO_BF16.dot["f32"], tail_vector=4)},
    compiler_vector=8,
)

AVX512 = replace(
    AVX512_NO_BF16,
    name="avx512",
    dot={**AVX512_NO_BF16.dot, "bf16": replace(AVX512_NO_BF16.dot["bf16"], pairs=True)},
    tinyblas={**AVX512_NO_BF16.tinyblas, "bf16": replace(AVX512_NO_BF16.tinyblas["bf16"], pairs=True)},
    features=AVX512_NO_BF16.features | {"AVX512_BF16"},
)


def _tuned_for_amd(profile: Profile) -> Profile:
    """As -march=native builds it on Zen, where a chain of fma is slower than one of additions."""
    dot = {**profile.dot, "f8_e4m3": replace(profile.dot["f8_e4m3"], tail="f32")}
    return replace(profile, name=f"{profile.name}{AMD_SUFFIX}", dot=dot, fuses_chains=False)


AVX2_AMD = _tuned_for_amd(AVX2)
AVX512_AMD = _tuned_for_amd(AVX512)

INVARIANT = Profile("invariant", dot=AVX2.dot, features=frozenset({"AVX2", "FMA", "F16C"}), reference=True)

MARCH_2023 = Profile(
    "2023",
    dot={"f32": LaneOrder((8, 16, 4, 1, 2), "f64"), "f16": LaneOrder((8, 16, 4, 1, 2), "f64", halve=True)},
    modern=False,
)

PROFILES = {
    profile.name: profile
    for profile in (AVX2, AVX2_AMD, AVX512, AVX512_AMD, AVX512_NO_BF16, AVX512_INTEL, INVARIANT, MARCH_2023)
}
# The default builds of today's ggml. Every op has cases for each.
STOCK_PROFILES = [AVX2.name, AVX512.name, AVX512_INTEL.name]


def profile_named(name: str) -> Profile:
    if name not in PROFILES:
        raise ArgumentError(f"unknown profile {name!r}; the profiles are {', '.join(map(repr, PROFILES))}")
    return PROFILES[name]


def checked_threads(threads: int) -> int:
    if not isinstance(threads, int) or not 1 <= threads <= MAX_THREADS:
        raise ArgumentError(f"threads must be a whole number from 1 to {MAX_THREADS}, not {threads!r}")
    return threads
