"""The digests that were recorded from the real ggml.

A file maps each graph's name to its digests. Each stands under the values of the traits that the graph reaches, in
the words of a profile's string, and holds for every profile that has those.
"""

import functools
import json
from pathlib import Path

from ggml_gpu.cases.case import Case
from ggml_gpu.cpu.profile import Profile, profile_named
from ggml_gpu.cpu.traits import TRAITS

FOLDER = Path(__file__).with_name("digests")

Digests = dict[str, dict[str, str]]


@functools.cache
def all_digests() -> Digests:
    return {name: found for file in FOLDER.glob("*.json") for name, found in json.loads(file.read_bytes()).items()}


@functools.cache
def _words(profile: Profile) -> frozenset[str]:
    return frozenset(map(profile.word, TRAITS))


def recorded_digest(case: Case) -> str | None:
    """None if the profile refuses the case, or no build with its traits has been recorded."""
    words, found = _words(profile_named(case.profile)), all_digests().get(case.title, {})
    return next((text for traits, text in found.items() if words.issuperset(traits.split())), None)
