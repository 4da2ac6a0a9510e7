"""Real CPU backends with their measured profiles, and finding one that gives another profile's bits."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ggml_gpu.bridge.ggml import builds, installed
from ggml_gpu.bridge.ggml.backend import CpuBackend
from ggml_gpu.bridge.ggml.builds import is_x86_linux
from ggml_gpu.bridge.ggml.oracle import Oracle
from ggml_gpu.bridge.ggml.oracle_2023 import Oracle2023
from ggml_gpu.cases.case import Case
from ggml_gpu.cases.measure import measurement_of
from ggml_gpu.core.errors import OracleError, UnsupportedError
from ggml_gpu.core.graph import Node
from ggml_gpu.cpu.profile import AVX2, NATIVE, Profile, Setup, profile_named
from ggml_gpu.plan.reach import disagreements, feels_threads

# Nearly all of a model's work. A GPU that left these to the CPU would be of no use.
_ESSENTIAL_OPS = ("mul_mat", "mul_mat_id", "flash_attn_ext")


@dataclass(frozen=True)
class Cpu:
    backend: CpuBackend
    profile: Profile
    failure: str | None = None

    @property
    def fault(self) -> str | None:
        """Why no GPU can equal it."""
        if self.failure:
            return f"{self.backend.path} {self.failure}"
        essential = [op for op in _ESSENTIAL_OPS if op in self.profile.foreign]
        listed = ", ".join(essential)
        return f"no trait describes how {self.backend.path} computes {listed}" if essential else None

    @property
    def nearest_profile(self) -> Profile:
        """For a command that promises nothing about this CPU, and says which profile it plays."""
        return AVX2 if self.fault else self.profile

    def equalled_profile(self) -> Profile:
        if self.fault:
            forced = [name for name in os.environ if name.startswith("GGML_CPU_")]
            mend = f"Unset {' and '.join(forced)}" if forced else "Build it with gcc 13 or later for AVX2 or AVX-512"
            mend = "Run without that" if is_x86_linux() and self.backend.unusual_floats() else mend
            raise UnsupportedError(
                f"the GPU cannot equal this machine's CPU: {self.fault}. {mend}, "
                'or pin the bits of another build with --profile avx2, or profile="avx2" in Python'
            )
        return self.profile

    def set_for(self, wanted: Profile) -> Profile:
        """Its profile when use_ref and the extra buffer types are switched as `wanted` has them."""
        if wanted.reference:
            return self.profile.on_reference_paths()
        return self.profile if wanted.extra_buffers else self.profile.having(repack=False, amx=False)

    def plays(self, wanted: Profile) -> bool:
        """Whether it gives the profile's bits in every op."""
        return self.set_for(wanted) == wanted

    def threads_for(self, asked: int) -> int:
        """Those that it gives a program which asks for so many."""
        self.require_fixed_threads()
        return self.backend.granted_threads(asked)

    def require_fixed_threads(self) -> None:
        if self.backend.has_dynamic_threads:
            raise UnsupportedError(
                "OMP_DYNAMIC lets the machine's load choose the CPU's threads, and so its bits; unset it"
            )

    def lack_of_threads(self, wanted: Setup) -> list[str]:
        granted = self.backend.granted_threads(wanted.asked_threads)
        lacking = granted != wanted.threads and not wanted.profile.reference
        return [f"its threads (OpenMP's variables give it {granted}, not {wanted.threads})"] * lacking

    def disagreements(self, nodes: Sequence[Node], wanted: Setup) -> list[str]:
        found = disagreements(nodes, wanted, self.set_for(wanted.profile))
        if not found and feels_threads(nodes, wanted, self.backend.granted_threads(wanted.asked_threads)):
            return self.lack_of_threads(wanted)
        return found

    def oracle(self, wanted: Setup) -> Oracle:
        profile = wanted.profile
        return self.backend.oracle(wanted.asked_threads, wanted.repack and profile.extra_buffers, profile.reference)


@functools.cache
def cpu_of(backend: CpuBackend) -> Cpu:
    return Cpu(backend, *measurement_of(backend))


def native_cpu() -> Cpu:
    """The one that this machine's llama.cpp came with."""
    return cpu_of(installed.cpu_backend())


def native_cpu_if_any() -> Cpu | None:
    try:
        return native_cpu()
    except UnsupportedError:  # there is no llama.cpp, or it has another ggml
        return None


def resolved(profile: str) -> Profile:
    return native_cpu().equalled_profile() if profile == NATIVE else profile_named(profile)


def stock_cpu(variant: str) -> Cpu:
    """One of builds.VARIANTS, with the profile that this machine's gcc and libm give it."""
    return cpu_of(CpuBackend.at(builds.ggml_cpu(variant)))


@functools.cache
def _built(variant: str) -> Cpu | OracleError:
    """A failed build is not tried again for every case."""
    try:
        return stock_cpu(variant)
    except OracleError as error:
        return error


def local_cpus(wanted: Profile) -> Iterator[Cpu]:
    """The native one, and then the stock build that is nearest, which is made here if it is asked for.

    Raises OracleError if that cannot be made, or cannot run.
    """
    if native := native_cpu_if_any():
        yield native
    built = _built(builds.nearest_variant(wanted))
    if isinstance(built, OracleError):
        raise OracleError(str(built))
    yield built


def first_agreeing(cpus: Iterable[Cpu], wanted: Profile, differences: Callable[[Cpu], list[str]]) -> Cpu:
    """Raises OracleError, which names the traits, if each of them differs from `wanted` in one that matters."""
    nearest, unbuilt = None, ""
    try:
        for cpu in cpus:
            if not (found := differences(cpu)):
                return cpu
            if not nearest or nearest[0].fault or len(found) < len(nearest[1]):
                nearest = cpu, found
    except OracleError as error:
        if not nearest:
            raise
        unbuilt = f", and no other can stand in, as {error}"
    assert nearest
    cpu, found = nearest
    if cpu.fault:
        raise OracleError(f"{cpu.fault}{unbuilt}")
    where = f"this machine's ggml is {cpu.profile.name}, which differs from profile {wanted.name}"
    raise OracleError(f"{where} in {'; '.join(found)}{unbuilt}")


def oracle_for(case: Case) -> Oracle | Oracle2023:
    """A real ggml that has the case's profile in every trait that the case reaches."""
    wanted, nodes = case.setup, functools.cache(case.nodes)
    if not wanted.profile.modern:
        return Oracle2023(case.threads)

    def differences(cpu: Cpu) -> list[str]:
        is_equal = cpu.plays(wanted.profile) and not cpu.lack_of_threads(wanted)
        return [] if is_equal else cpu.disagreements(nodes(), wanted)

    return first_agreeing(local_cpus(wanted.profile), wanted.profile, differences).oracle(wanted)


def on_cpu(case: Case) -> NDArray[Any]:
    with oracle_for(case) as oracle:
        return oracle.read(case.graph(oracle))
