"""All the cases that `verify` and the tests run."""

import functools
import importlib
import itertools
import pkgutil
from dataclasses import replace

from ggml_gpu.cases import families as package
from ggml_gpu.cases.case import Case
from ggml_gpu.cpu.profile import profile_named


@functools.cache
def families() -> dict[str, tuple[Case, ...]]:
    names = [module.name for module in pkgutil.iter_modules(package.__path__)]
    return {name: tuple(importlib.import_module(f"{package.__name__}.{name}").cases()) for name in names}


def all_cases() -> list[Case]:
    """Each under the profiles that its family lists it for."""
    cases: dict[str, Case] = {}
    for case in itertools.chain(*families().values()):
        cases.setdefault(case.name, case)  # two families may want one graph
    return list(cases.values())


def cases_under(profile: str, cases: list[Case] | None = None) -> list[Case]:
    """Every graph that is listed for the profile's release, once, under this profile. It may refuse some."""
    release = profile_named(profile).release
    listed = {case.title: case for case in cases or all_cases() if case.setup.profile.release == release}
    return [replace(case, profile=profile) for case in listed.values()]
