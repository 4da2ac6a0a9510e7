"""Cases that tell builds of the CPU backend apart: by their lanes, their paths, their compiler and their libm."""

from collections.abc import Iterator
from typing import Any

from ggml_gpu.cases.case import Case
from ggml_gpu.cases.families.architectures import hyper_pre
from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.cpu.profile import AMD_SUFFIX, AVX2, AVX2_AMD, PROFILES, Profile


def _products(g: Any, inputs: Inputs) -> Any:
    x = g.tensor(inputs.floats(9, 256))
    x = g.mul_mat(g.tensor(inputs.matrix("q4_k", 256, 256), "q4_k", weight=True), x)  # repack
    x = g.mul_mat(g.tensor(inputs.matrix("q6_k", 64, 256), "q6_k"), x)  # tiled
    x = g.mul_mat(g.tensor(inputs.matrix("f16", 76, 64)), x)  # tinyBLAS
    x = g.mul_mat(g.tensor(inputs.matrix("f32", 111, 76)), x)  # vec_dot, with two kinds of tail
    return g.mul_mat(g.tensor(inputs.matrix("f32", 9, 111)), x)


def _attention(g: Any, inputs: Inputs) -> Any:
    positions = g.tensor(inputs.integers(5000, 3))
    q = g.permute(g.rope(g.silu(g.tensor(inputs.floats(3, 2, 64))), positions, 64, "neox"), 0, 2, 1, 3)
    k, v = (g.tensor(inputs.matrix("f16", 2, 40, 64)) for _ in range(2))
    return g.flash_attn_ext(q, k, v, None, 0.125, 0.0, 0.0)


def _tanh(g: Any, inputs: Inputs) -> Any:
    return g.tanh(g.tensor(inputs.floats(1024)))


def _chain(g: Any, inputs: Inputs) -> Any:
    return hyper_pre(gated=False).build(g, inputs)


def distinguishing(profile: Profile) -> list[Case]:
    """Tuning for AMD changes only the first of these, which is the cheapest, and the instruction set the others."""
    builders = {_chain: (AVX2 if profile.fuses_chains else AVX2_AMD).name}
    builders |= dict.fromkeys((_products, _attention, _tanh), profile.name.removesuffix(AMD_SUFFIX))
    return [Case("recognition", build.__name__[1:], build, profile=name) for build, name in builders.items()]


def cases() -> Iterator[Case]:
    recognised = [profile for profile in PROFILES.values() if profile.recognisable]
    yield from dict.fromkeys(case for profile in recognised for case in distinguishing(profile))
