"""Every case against the real ggml, and samples of them in the forms that this adapter would not choose."""

import re
from dataclasses import replace

import pytest

from ggml_gpu.cases.catalog import all_cases, cases_under, families
from ggml_gpu.cases.families.products import product
from ggml_gpu.cases.recorded import all_digests, recorded_digest
from ggml_gpu.core.compare import digest
from ggml_gpu.cpu.profile import profile_named
from ggml_gpu.ops.tuning import HOPPER, TUNINGS
from ggml_gpu.runtime.arithmetic import INTEGER


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


def sample(per_family):
    """The quick cases, and some more spread evenly over each family."""
    spread = [case for cases in families().values() for case in cases[:: -(-len(cases) // per_family)]]
    return [case for case in all_cases() if case.quick or case in spread]


@each(all_cases())
def test_case_has_the_bits_of_the_real_ggml(case, assert_exact):
    got = assert_exact(case)
    assert digest(got) == recorded_digest(case), "run tools/record_digests.py"


def unlisted():
    """A case for each recorded digest that no family lists: those of other compilers, libms and paths."""
    shown = {(case.title, recorded_digest(case)) for case in all_cases()}
    for case in cases_under("avx2"):
        for words, recorded in all_digests()[case.title].items():
            base = "invariant" if "reference" in words.split() else "avx2"
            wide = ["avx512"] * bool({"amx", "bf16"} & set(words.split()))
            if (case.title, recorded) not in shown:
                shown.add((case.title, recorded))
                yield replace(case, profile=profile_named("+".join([base, *wide, *words.split()])).name)


@each(list(unlisted()))
def test_case_has_the_bits_of_the_other_builds(case, executor):
    assert digest(case.on_gpu(executor)) == recorded_digest(case)


@each(sample(3))
def test_case_in_the_integer_form(case, assert_exact):
    assert_exact(case, arithmetic=INTEGER)


@each(sample(3))
def test_case_with_the_kernels_of_a_discrete_gpu(case, assert_exact, discrete_gpu):
    assert_exact(case, gpu=discrete_gpu)


@each(
    [
        case
        for case in all_cases()
        if re.match(r"avx2 mul_mat (q4_1|q4_k weight) .* by (7|35) .*(special|subnormal)", case.name)
    ]
)
def test_a_kernel_that_speculated_wrongly_is_run_again(case, assert_exact, arithmetic, discrete_gpu):
    # As on an NVIDIA GPU, where a quotient that was not proved is left out too.
    assert_exact(case, gpu=discrete_gpu, arithmetic=replace(arithmetic, flushes=True, divide="f64"))


@pytest.mark.parametrize("type", ["q4_0", "q4_k", "q6_k", "q2_k"])
def test_the_tiles_and_quantizers_of_large_products(type, assert_exact, discrete_gpu, monkeypatch):
    monkeypatch.setitem(TUNINGS, "NVIDIA", replace(HOPPER, wide_tile_outputs=0, few_superblocks=0))
    assert_exact(product(type, 72, 768, 68, weight=True), gpu=discrete_gpu)
