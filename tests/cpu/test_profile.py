"""Profiles, and the strings that name them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ggml_gpu import ArgumentError
from ggml_gpu.cpu.profile import PROFILES, Profile, profile_named
from ggml_gpu.cpu.traits import TRAITS
from ggml_gpu.validate.sides import parse_side


@st.composite
def profiles(draw):
    traits = {name: draw(st.sampled_from(trait.values)) for name, trait in TRAITS.items() if name != "release"}
    profile = Profile(**traits, foreign=draw(st.frozensets(st.sampled_from(["rope", "conv_2d_dw", "tanh"]))))
    if profile.isa == "avx2":
        profile = profile.having(bf16=False, amx=False)
    return profile.on_reference_paths() if profile.reference else profile


@given(profiles())
def test_a_profile_is_taken_back_from_its_name(profile):
    assert profile_named(profile.name) == profile
    assert parse_side(f"gpu:profile={profile.name},threads=2").options.profile == profile.name


@pytest.mark.parametrize("name", PROFILES)
def test_a_preset_keeps_its_name(name):
    assert profile_named(name).name == name


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("avx2+glibc2.41+no-tinyblas", "avx2+no-tinyblas+glibc2.41"),
        ("avx512-nobf16+bf16", "avx512"),
        ("avx2-amd+solve4", "avx2+f8tail1+oddblock1+chains1+indexer1"),
        ("invariant+glibc2.41", "invariant+glibc2.41"),
    ],
)
def test_a_profile_has_one_name(given, name):
    assert profile_named(given).name == name


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("avx2+glibc2.99", "unknown trait 'glibc2.99'; the traits are .* glibc2.41"),
        ("avx2+", "unknown trait ''"),
        ("avx2+rope0+rope4", "two values to the trait rope"),
        ("avx2+amx", "only with avx512"),
        ("invariant+tiled", "the reference paths have no"),
        ("2023+glibc2.41", "takes no other traits"),
        (None, "a profile is a string"),
    ],
)
def test_a_bad_name(name, message):
    with pytest.raises(ArgumentError, match=message):
        profile_named(name)
