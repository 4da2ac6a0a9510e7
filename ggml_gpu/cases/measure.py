"""Measuring a CPU backend's profile: a case tells each trait, and then cases of every op and path must confirm it."""

import hashlib
import json
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ggml_gpu.bridge.ggml.backend import CpuBackend
from ggml_gpu.bridge.ggml.builds import is_x86_linux
from ggml_gpu.cases import recorded
from ggml_gpu.cases.case import Case
from ggml_gpu.cases.catalog import cases_under
from ggml_gpu.cases.families.traits import TELLING
from ggml_gpu.cases.recorded import recorded_digest
from ggml_gpu.core.cache import cache_folder
from ggml_gpu.core.compare import digest
from ggml_gpu.core.errors import ArgumentError, OracleError
from ggml_gpu.core.files import write_atomically
from ggml_gpu.core.forked import in_a_fork
from ggml_gpu.cpu.profile import AVX2, Profile, checked_profile, profile_named
from ggml_gpu.cpu.traits import TRAITS
from ggml_gpu.ops.base import OPS
from ggml_gpu.version import __version__

log = logging.getLogger(__name__)

# These can change a build's paths, the threads that it can have, and which of its versions libm runs.
_VARIABLES = ("GGML_CPU_", "OMP_THREAD_LIMIT", "OMP_MAX_ACTIVE_LEVELS", "GLIBC_TUNABLES")
_MAX_THREADS = 4
_RESULT = "= "
_CRASHES = ("SIGILL", "SIGSEGV", "SIGBUS", "SIGFPE", "SIGABRT")

Tell = Callable[[str], None]  # hears of each case before it runs


class Measurement(NamedTuple):
    profile: Profile
    failure: str | None = None  # why it could not be measured, as said of its file


def _failed(why: str) -> Measurement:
    # A lookup copies, or multiplies by a block's scales exactly, so no build can give it other bits.
    return Measurement(replace(AVX2, foreign=frozenset(OPS) - {"get_rows"}), why)


def measurement_of(cpu: CpuBackend) -> Measurement:
    """It is measured again only when the library, libm, the processor or the recorded digests change."""
    if not is_x86_linux():
        return _failed("is not built for x86-64 Linux")
    if unusual := cpu.unusual_floats():
        return _failed(unusual)
    record = cache_folder("cpus") / f"{_identity(cpu)}.json"
    with suppress(OSError, ValueError, LookupError, TypeError):
        kept = json.loads(record.read_bytes())
        return Measurement(profile_named(kept["profile"]), kept["failure"])
    log.info("Measuring the CPU backend %s, once", cpu.path)
    found = measure(cpu)
    with suppress(OSError):  # without a cache, it is just measured again
        record.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(record, json.dumps({"profile": found.profile.name, "failure": found.failure}))
    return found


def _identity(cpu: CpuBackend) -> str:
    variables = sorted(item for item in os.environ.items() if item[0].startswith(_VARIABLES))
    identity = hashlib.sha256(repr((__version__, cpu.setting(), cpu.is_numa, variables)).encode())
    for file in (*cpu.files(), *sorted(recorded.FOLDER.glob("*.json")), Path(__file__)):
        identity.update(file.read_bytes())
    return identity.hexdigest()[:32]


def measure(cpu: CpuBackend) -> Measurement:
    def work(tell: Tell) -> None:
        profile = told_profile(cpu, tell)
        tell(_RESULT + replace(profile, foreign=frozenset(_unconfirmed(cpu, profile, tell))).name)

    lines, ended_by = in_a_fork(work)
    last = "".join(lines[-1:])
    if last.startswith(_RESULT):
        return Measurement(profile_named(last.removeprefix(_RESULT)))
    if not ended_by or ended_by.name not in _CRASHES:
        raise OracleError(f"measuring {cpu.path} was cut short{f' by {ended_by.name}' if ended_by else ''}")
    known = ", as AMX builds by gcc 11 and 12 do" if ended_by.name == "SIGILL" and "weight" in last else ""
    return _failed(f"crashes with {ended_by.name} in the case {last!r}{known}")


def told_profile(cpu: CpuBackend, tell: Tell = lambda title: None) -> Profile:
    """From one case for each trait. Where that fits no value, its op is foreign."""
    profile, foreign = AVX2, set[str]()
    for name, case in TELLING.items():
        tell(case.title)
        ops, found = _run(cpu, replace(case, threads=1), set())
        for candidate in (profile.having(**{name: value}) for value in TRAITS[name].values):
            with suppress(ArgumentError):
                if found == recorded_digest(replace(case, profile=checked_profile(candidate).name)):
                    profile = candidate
                    break
        else:
            foreign |= ops
    return replace(profile, foreign=frozenset(foreign))


def confirming_cases(profile: Profile) -> list[Case]:
    return [case for case in cases_under(profile.name) if case.threads <= _MAX_THREADS and recorded_digest(case)]


def _unconfirmed(cpu: CpuBackend, profile: Profile, tell: Tell) -> set[str]:
    """The ops in which the CPU differs from the profile, and any that no case could show."""
    foreign, confirmed, suspects = set(profile.foreign), set[str](), []
    threads = cpu.granted_threads(_MAX_THREADS)
    for case in confirming_cases(profile):
        tell(case.title)
        # Few results depend on the threads, and spare threads that spin would take most of a small machine's time.
        ops, found = _run(cpu, replace(case, threads=1), foreign)
        if found not in (None, recorded_digest(case)):
            if (case.threads > threads or cpu.is_numa) and ops == {"flash_attn_ext"}:  # whose work they share out
                continue
            ops, found = _run(cpu, case, foreign)
        if found == recorded_digest(case):
            confirmed |= ops
        elif len(ops) == 1:
            foreign |= ops
        else:
            suspects.append(ops)
    # A graph of several ops blames them all, unless one is known to differ.
    for ops in sorted(suspects, key=len):
        foreign |= ops if ops.isdisjoint(foreign) else set()
    return foreign | (OPS.keys() - confirmed)


def _run(cpu: CpuBackend, case: Case, foreign: set[str]) -> tuple[set[str], str | None]:
    """A case's ops, and its digest unless one of them is foreign, and so may not even take these operands."""
    with cpu.oracle(case.threads, case.repack) as oracle:
        result = case.graph(oracle)
        ops = oracle.ops_of(result)
        return ops, None if ops & foreign else digest(oracle.read(result))
