"""Records what the real ggml gives for each case that has no digest yet, and checks those that have one.

Without --library it takes every variant that this machine can build and run. Each library is measured, unless
--profile says what it is, as it must while a new trait's case has no digests. It stands in for more profiles with
its extra buffer types off and on its reference paths. A library that contradicts a digest has a trait that is not
known yet: nothing is written, and the status is 1.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from ggml_gpu.bench.kernels import kernels
from ggml_gpu.bridge.ggml import builds
from ggml_gpu.bridge.ggml.backend import CpuBackend
from ggml_gpu.bridge.ggml.oracle_2023 import Oracle2023
from ggml_gpu.cases.case import Case
from ggml_gpu.cases.catalog import cases_under, families
from ggml_gpu.cases.cpus import Cpu
from ggml_gpu.cases.measure import told_profile
from ggml_gpu.cases.recorded import FOLDER, Digests, all_digests, recorded_digest
from ggml_gpu.core.compare import digest
from ggml_gpu.cpu.profile import profile_named
from ggml_gpu.plan.reach import is_refused, reached_traits


def _cases(cpu: Cpu | None, listed: list[Case], whole: bool) -> Iterator[Case]:
    """The benchmarks are long, so they are recorded only as they are listed, and are not checked."""
    if not whole:
        modern = (case for case in listed if case.setup.profile.modern == bool(cpu) and not recorded_digest(case))
        yield from (case for case in modern if not cpu or not cpu.disagreements(case.nodes(), case.setup))
        return
    own = cpu.profile if cpu else profile_named("2023")
    for profile in (own, own.having(repack=False, amx=False), own.on_reference_paths()) if cpu else (own,):
        yield from cases_under(profile.name, listed)


def _contradicts(cpu: Cpu | None, case: Case, digests: Digests) -> bool:
    recorded = recorded_digest(case)
    if not recorded and is_refused(case.nodes(), case.setup):
        return False
    with cpu.oracle(case.setup) if cpu else Oracle2023(case.threads) as oracle:
        found = digest(oracle.read(case.graph(oracle)))
    if not recorded:
        words = " ".join(map(case.setup.profile.word, reached_traits(case.nodes(), case.setup)))
        digests.setdefault(case.title, {})[words] = found
    return recorded not in (None, found)


def _write(known: dict[str, list[Case]], digests: Digests) -> None:
    """A graph goes to the first family that lists it. One that none lists is dropped."""
    for family, listed in known.items():
        own = {case.title: digests.pop(case.title) for case in listed if case.title in digests}
        lines = (f"{json.dumps(title)}: {json.dumps(found, sort_keys=True)}" for title, found in own.items())
        (FOLDER / f"{family}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help="by default all, and bench")
    parser.add_argument("--library", type=Path, action="append", help="a CPU backend of ggml; may be repeated")
    parser.add_argument("--profile", help="that library's")
    arguments = parser.parse_args()
    known = {name: list(cases) for name, cases in families().items()}
    benchmarks = [kernel.case for small in (True, False) for kernel in kernels(small)]
    known |= {"bench": benchmarks}
    chosen = {family: known[family] for family in arguments.families or known}
    paths = arguments.library or map(builds.ggml_cpu, filter(builds.runs_here, builds.VARIANTS))
    cpus: list[Cpu | None] = [] if arguments.library else [None]  # the ggml of 2023
    for backend in (CpuBackend.at(path.absolute()) for path in paths):
        cpus.append(Cpu(backend, profile_named(arguments.profile) if arguments.profile else told_profile(backend)))

    digests, contradicted = all_digests(), False
    for cpu in cpus:
        print(f"{cpu.backend.path}: {cpu.profile.name}" if cpu else "2023", flush=True)
        if cpu and cpu.profile.foreign:
            sys.exit("a case that tells a trait fits none of its values")
        for family, listed in chosen.items():
            for case in _cases(cpu, listed, whole=family != "bench"):
                if _contradicts(cpu, case, digests):
                    print(f"  contradicts the digest of {case.name!r}")
                    contradicted = True
    if contradicted:
        sys.exit(1)
    _write(known, digests)


if __name__ == "__main__":
    main()
