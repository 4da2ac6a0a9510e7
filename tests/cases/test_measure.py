"""Measuring the real ggml, and the recorded digests on which that rests."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

import ggml_gpu as gg
from ggml_gpu.bridge.ggml import builds
from ggml_gpu.bridge.ggml.backend import CpuBackend
from ggml_gpu.cases import measure
from ggml_gpu.cases.catalog import all_cases, cases_under, families
from ggml_gpu.cases.cpus import cpu_of, native_cpu, on_cpu, stock_cpu
from ggml_gpu.cases.families.traits import TELLING
from ggml_gpu.cases.recorded import all_digests, recorded_digest
from ggml_gpu.core.compare import compare
from ggml_gpu.cpu.profile import profile_named
from ggml_gpu.cpu.traits import TRAITS
from ggml_gpu.plan.reach import is_refused, reached_traits

VARIANTS = list(filter(builds.runs_here, builds.VARIANTS))
# What gcc 11 to 15 were measured to give, generic and with -march=native. Their digests must stay recorded.
MEASURED = [
    "avx2+solve0+rope0",
    "avx2+f8tail1+oddblock1+chains1+indexer1+solve1+rope0",
    "avx2+no-tinyblas+f8tail1+chains1+solve2+rope0+glibc2.41",
    "avx512+solve0+rope0+dwrow0+no-dwzero",
    "avx512-intel+bf16+amx+f8tail1+oddblock1+chains1+indexer1",
    "avx512-intel+no-tinyblas+no-dwzero+glibc2.41",
    "avx512+amx+f32tail4+f8tail16+chains1+rope0+dwrow5+dwhalf8+no-dwzero+glibc2.41",
    "avx512+f8tail1+chains1+rope0+dwhalf16+no-dwzero+glibc2.41",
]


def test_each_value_of_each_trait_has_a_digest_of_its_own_in_the_case_that_tells_it():
    assert TELLING.keys() == TRAITS.keys() - {"release", "reference"}
    for index, (name, case) in enumerate(TELLING.items()):
        listed = [one for one in all_cases() if one.title == case.title]
        digests = {getattr(one.setup.profile, name): recorded_digest(one) for one in listed}
        assert digests.keys() == set(TRAITS[name].values), name
        assert None not in digests.values() and len(set(digests.values())) == len(digests), name
        for one in listed:
            assert set(reached_traits(one.nodes(), one.setup)) <= {"release", *list(TELLING)[: index + 1]}, name


def test_a_title_names_one_graph():
    def content(case):
        views = [(node.op, node.params, *(view and view.ne for view in node.sources)) for node in case.nodes()]
        return case.threads, case.repack, views

    first = {}
    for case in itertools.chain(*families().values()):
        other = first.setdefault((case.setup.profile.release, case.title), case)
        assert other is case or content(other) == content(case), case.title


@pytest.mark.parametrize("profile", MEASURED)
def test_every_case_that_a_known_build_takes_has_a_digest(profile):
    missing = [case for case in cases_under(profile) if not recorded_digest(case)]
    assert [case.title for case in missing if not is_refused(case.nodes(), case.setup)] == []


def test_a_digest_stands_under_the_traits_that_its_case_reaches():
    for case in all_cases()[::23]:
        words = " ".join(map(case.setup.profile.word, reached_traits(case.nodes(), case.setup)))
        assert all_digests()[case.title].get(words) == recorded_digest(case), case.name


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_build_is_measured_as_what_it_was_built_to_be(variant):
    found, meant = stock_cpu(variant).profile, profile_named(variant)
    assert not found.foreign and not {"isa", "bf16", "tinyblas", "tiled", "repack", "amx"} & set(found.unlike(meant))
    release = tuple(map(int, os.confstr("CS_GNU_LIBC_VERSION").split()[1].split(".")[:2]))
    assert found.libm == ("glibc2.41" if release >= (2, 41) else "glibc2.36")
    if subprocess.run(["gcc", "-dumpversion"], capture_output=True, text=True).stdout.strip() == "12":
        assert found.having(libm=meant.libm) == meant


def test_the_gpu_equals_this_machines_ggml_wherever_its_compiler_or_libm_shows(executor):
    cpu = native_cpu()
    stock = profile_named(cpu.profile.isa)
    cases = [
        case
        for case in measure.confirming_cases(cpu.profile)
        if case.group == "tanh" or recorded_digest(case) != recorded_digest(replace(case, profile=stock.name))
    ]
    assert cases
    for case in cases:
        with cpu.oracle(case.setup) as oracle:
            assert not compare(oracle.read(case.graph(oracle)), case.on_gpu(executor)).differing, case.name


def test_native_is_a_profile_that_any_device_takes_back(device):
    name = gg.Device("native").profile
    assert name == native_cpu().profile.name == gg.Device(name).profile != "native"


def test_a_device_refuses_only_the_ops_that_no_trait_describes(other_libm, device):
    program = """if True:
        import ggml_gpu as gg, numpy as np
        x = gg.Device("native").tensor(np.ones(8, "f4"))
        print(x.device.profile, gg.tanh(x).numpy().all(), flush=True)
        gg.gelu_erf(x)
    """
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, env=os.environ | other_libm("erff"), capture_output=True, text=True)
    profile, computed = done.stdout.split()
    assert profile_named(profile) == native_cpu().profile.having(foreign={"geglu_erf", "gelu_erf"})
    assert computed == "True"
    assert "UnsupportedError: gelu_erf(f32 ne=[8, 1, 1, 1]): this CPU computes it in a way" in done.stderr


def test_a_cpu_backend_that_crashes_is_refused_and_takes_nothing_with_it(other_libm, device):
    command = [sys.executable, "-m", "ggml_gpu", "doctor", "--json"]
    done = subprocess.run(command, env=os.environ | other_libm("log1pf"), capture_output=True, text=True)
    found = json.loads(done.stdout)["ggml"]
    assert (done.returncode, found["profile"]) == (0, None)
    assert "crashes with SIGILL in the case 'softplus" in found["refused"]


@pytest.mark.parametrize("setting", ["OMP_THREAD_LIMIT=1", "OMP_DYNAMIC=true", "OMP_MAX_ACTIVE_LEVELS=0"])
def test_fewer_threads_do_not_pass_for_another_build(setting, tmp_path):
    program = "from ggml_gpu.cases.cpus import stock_cpu, native_cpu; print(native_cpu().profile.name)"
    command = ["env", setting, f"GGML_GPU_CACHE={tmp_path}", sys.executable, "-c", program]
    assert subprocess.run(command, capture_output=True, text=True).stdout.strip() == native_cpu().profile.name


def test_another_kind_of_machine_is_not_measured(monkeypatch):
    backend = stock_cpu("avx2").backend
    monkeypatch.setattr(builds.platform, "machine", lambda: "aarch64")
    assert cpu_of.__wrapped__(backend).fault.endswith("is not built for x86-64 Linux")


def test_measuring_after_the_program_has_used_openmp():
    cpu = stock_cpu("avx2")
    on_cpu(TELLING["tinyblas"])
    assert measure.measure(cpu.backend) == (cpu.profile, None)


def test_a_measurement_is_kept_by_the_content_of_the_library(tmp_path, monkeypatch):
    original = stock_cpu("avx2")
    same, changed = (shutil.copy(original.backend.path, tmp_path / name) for name in ("same.so", "changed.so"))
    with changed.open("ab") as file:
        file.write(b"\0")
    measured = []
    monkeypatch.setenv("GGML_GPU_CACHE", str(tmp_path))
    monkeypatch.setattr(
        measure, "measure", lambda cpu: measured.append(cpu.path) or measure.Measurement(original.profile)
    )
    for path in (original.backend.path, same, changed):
        assert measure.measurement_of(CpuBackend.at(path)).profile == original.profile
    assert measured == [original.backend.path, changed]
    for damage in ("", '{"profile": "avx', json.dumps({"profile": "neon"}), "[]"):
        for record in (tmp_path / "cpus").iterdir():
            record.write_text(damage)
        assert measure.measurement_of(original.backend).profile == original.profile
    assert len(measured) == 6
