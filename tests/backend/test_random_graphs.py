"""A few seeds of the property test. `make deep` runs thousands."""

from collections import Counter

import pytest

from ggml_gpu.plan.schedule import Schedule
from tools.conformance.properties import failures

SEEDS = range(40)


def test_random_graphs_have_the_cpus_bits_and_reach_every_rule(new_backends, monkeypatch):
    fused, take_first = Counter(), Schedule.take_first

    def noting(schedule, index, candidates):
        take_first(schedule, index, candidates)
        if fusion := schedule.fusions.get(index):
            fused[" ".join(schedule.nodes[member].op for member in fusion.members)] += 1

    monkeypatch.setattr(Schedule, "take_first", noting)
    assert [failure for seed in SEEDS for failure in failures(seed, "avx2")] == []
    patterns = "rms_norm mul mul_mat", "swiglu mul_mat add", "mul_mat mul_mat", "rope set_rows set_rows rope"
    for pattern in (*patterns, "im2col mul_mat cont add", "conv_2d add"):
        assert any(pattern in found for found in fused), pattern


@pytest.mark.parametrize("profile", ["avx2+no-tinyblas+no-repack", "invariant"])
def test_other_profiles(profile):
    assert [failure for seed in range(100, 106) for failure in failures(seed, profile)] == []


def test_a_rule_that_forgets_a_reader_is_caught(new_backends, monkeypatch):
    monkeypatch.setattr(Schedule, "is_read_only_by", lambda *arguments: True)
    assert any(any(failures(seed, "avx2")) for seed in SEEDS)


def test_a_reordered_sum_is_caught(new_backends, reordered_sums):
    assert any(any(failures(seed, "avx2")) for seed in SEEDS)
