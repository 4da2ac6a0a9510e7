"""Profiles: the CPU builds of ggml that the backend can equal, their presets, and the strings that name them."""

import functools
import re
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ggml_gpu.core.errors import ArgumentError
from ggml_gpu.cpu.compiler import UNFUSED
from ggml_gpu.cpu.lanes import tinyblas_orders, vec_dot_orders
from ggml_gpu.cpu.orders import LaneOrder
from ggml_gpu.cpu.traits import RELEASE_2023, TRAITS, Traits, Value

MAX_THREADS = 256
NATIVE = "native"  # stands for the profile of this machine's own ggml, which has to be measured
_FOREIGN = re.compile(r"cpu-([a-z0-9_]+)")


@dataclass(frozen=True)
class Profile(Traits):
    # The ops that a measured build computes in a way that no trait describes. The GPU refuses them.
    foreign: frozenset[str] = frozenset()

    @functools.cached_property
    def dot(self) -> dict[str, LaneOrder]:
        return vec_dot_orders(self)

    @functools.cached_property
    def tinyblas_orders(self) -> dict[str, LaneOrder]:
        return tinyblas_orders(self)

    @property
    def vector(self) -> int:
        """Floats to a register, in the loops outside products."""
        return 16 if self.isa == "avx512" else 8

    @property
    def modern(self) -> bool:
        """False for March 2023, of which only the float products are copied."""
        return self.release != RELEASE_2023

    @property
    def extra_buffers(self) -> bool:
        """Whether it keeps some weights in a buffer type of their own, unless the program forbids that."""
        return self.repack or self.amx

    @property
    def traits(self) -> dict[str, Value]:
        return {name: getattr(self, name) for name in TRAITS}

    def having(self, **traits: Any) -> Self:
        return replace(self, **traits)

    def unlike(self, other: "Profile") -> list[str]:
        """The names of the traits in which the two differ."""
        return [name for name in TRAITS if getattr(self, name) != getattr(other, name)]

    def word(self, trait: str) -> str:
        return TRAITS[trait].word(getattr(self, trait))

    def on_reference_paths(self) -> Self:
        """The same build with ggml's use_ref, and no extra buffer types."""
        return replace(self, reference=True, tinyblas=False, tiled=False, repack=False, amx=False)

    @functools.cached_property
    def name(self) -> str:
        """The nearest preset, and a word for each way in which this differs from it."""
        if exact := [name for name, preset in PROFILES.items() if preset == self]:
            return exact[0]
        # gcc 13 does on any CPU what "-amd" is named for.
        kin = [name for name, preset in PROFILES.items() if not name.endswith("-amd") and _are_kin(preset, self)]
        base = min(kin, key=lambda name: len(self.unlike(PROFILES[name])), default="avx2")
        words = [*map(self.word, self.unlike(PROFILES[base])), *(f"cpu-{op}" for op in sorted(self.foreign))]
        return "+".join([base, *words])


def _are_kin(a: Profile, b: Profile) -> bool:
    return (a.release, a.reference) == (b.release, b.reference) and (a.reference or a.isa == b.isa)


@dataclass(frozen=True)
class Setup:
    """All that decides a CPU's bits."""

    profile: Profile
    threads: int
    repack: bool  # whether the program lets it use extra buffer types: repack's, and AMX's
    numa: bool = field(default=False, kw_only=True)  # whether it was told of several nodes, and so deals rows otherwise
    withheld: int = field(default=0, kw_only=True)  # threads that it asked for and did not get

    @property
    def asked_threads(self) -> int:
        """Its work buffer is sized for these."""
        return self.threads + self.withheld


# The presets are gcc 12's builds on glibc 2.36. Receipts store their names, so their bits never change.
AVX2 = Profile()
AVX512_NO_BF16 = Profile(isa="avx512", f32tail=8, rope=4, dwrow=8, dwzero=True)
AVX512 = replace(AVX512_NO_BF16, bf16=True)
AVX512_INTEL = Profile(isa="avx512", dwrow=4, dwzero=True)  # tuned for Intel, gcc keeps its own loops to 256 bits
_FOR_ZEN = {"f8tail": UNFUSED, "oddblock": UNFUSED, "chains": UNFUSED, "indexer": UNFUSED, "solve": 2}

PROFILES = {
    "avx2": AVX2,
    "avx2-amd": AVX2.having(**_FOR_ZEN),
    "avx512": AVX512,
    "avx512-amd": AVX512.having(**_FOR_ZEN),
    "avx512-nobf16": AVX512_NO_BF16,
    "avx512-intel": AVX512_INTEL,
    "invariant": AVX2.on_reference_paths(),
    "2023": Profile(release=RELEASE_2023, tinyblas=False, tiled=False, repack=False),
}
# The default builds of today's ggml. Every op has cases for each.
STOCK_PROFILES = ["avx2", "avx512", "avx512-intel"]

_WORDS = {one.word(value): (one.name, value) for one in TRAITS.values() for value in one.values}


@functools.lru_cache(256)
def _parsed(text: str) -> Profile:
    base, *words = text.split("+")
    if base not in PROFILES:
        presets = ", ".join(map(repr, [*PROFILES, NATIVE]))
        raise ArgumentError(f"unknown profile {base!r}; the profiles are {presets}, and those that `doctor` prints")
    traits: dict[str, Value] = {}
    foreign = set()
    for word in words:
        if op := _FOREIGN.fullmatch(word):
            foreign.add(op[1])
        elif word not in _WORDS:
            raise ArgumentError(f"profile {text!r} has the unknown trait {word!r}; the traits are {', '.join(_WORDS)}")
        elif traits.setdefault(*_WORDS[word]) != _WORDS[word][1]:
            raise ArgumentError(f"profile {text!r} gives two values to the trait {_WORDS[word][0]}")
    return checked_profile(PROFILES[base].having(**traits, foreign=frozenset(foreign)))


def profile_named(name: str) -> Profile:
    """A preset, or one with changed traits, such as `avx512+amx+glibc2.41`."""
    if not isinstance(name, str):
        raise ArgumentError(f"a profile is a string, such as 'avx2', not {name!r}")
    return _parsed(name)


def checked_profile(profile: Profile) -> Profile:
    """Refuses traits that no build has together."""
    if (profile.bf16 or profile.amx) and profile.isa != "avx512":
        raise ArgumentError(f"no build is {profile.name}: bf16 and amx come only with avx512")
    if profile.reference and profile != profile.on_reference_paths():
        raise ArgumentError(f"no build is {profile.name}: the reference paths have no tinyblas, tiled, repack or amx")
    if not profile.modern and profile != PROFILES[RELEASE_2023]:
        raise ArgumentError(f"profile {RELEASE_2023} takes no other traits")
    return profile


def checked_threads(threads: int) -> int:
    if not isinstance(threads, int) or not 1 <= threads <= MAX_THREADS:
        raise ArgumentError(f"threads must be a whole number from 1 to {MAX_THREADS}, not {threads!r}")
    return threads
