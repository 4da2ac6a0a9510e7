"""Which checks `verify` runs."""

from functools import partial
from pathlib import Path

from ggml_gpu.api.device import Device
from ggml_gpu.backend.registration import Options
from ggml_gpu.bridge.ggml import installed
from ggml_gpu.cases.catalog import all_cases, cases_under
from ggml_gpu.cases.cpus import native_cpu_if_any, on_cpu
from ggml_gpu.cases.families.products import product
from ggml_gpu.core.compare import Comparison
from ggml_gpu.core.errors import ArgumentError, FileError, OracleError
from ggml_gpu.cpu.profile import AVX2
from ggml_gpu.hosts.llama.model import Model, Settings
from ggml_gpu.validate import logits
from ggml_gpu.validate.verify.matrices import matrix_checks
from ggml_gpu.validate.verify.report import Check, Outcome, case_check

# The longer prompt takes tiled attention, and its steps split their keys among the threads.
_PROMPT, _SHORT_PROMPT, _STEPS = 300, 16, 4


def default_profile(notes: list[str]) -> str:
    """This machine's, if it has a ggml that a GPU can equal."""
    cpu = native_cpu_if_any()
    if cpu and cpu.fault:
        notes.append(f"The profile is not this machine's, as {cpu.fault}.")
    return (cpu.nearest_profile if cpu else AVX2).name


def checks_for(device: Device, model: Path | None, pinned: bool, only: str, notes: list[str]) -> list[Check]:
    """A model's checks, or the built-in cases. What is left out, and why, is added to `notes`."""
    if model:
        try:
            on_cpu(product("f32", 1, 64, 1, profile=device.profile))
        except OracleError as error:
            notes.append(f"The built-in cases ran in place of the model, which needs the real ggml: {error}.")
        else:
            if checks := list(matrix_checks(device, model, notes)):
                return checks + _logit_checks(device, model, notes)
            raise ArgumentError(f"{model} has no matrix that the profile {device.profile} can multiply")
    choices = [cases_under(device.profile)] if pinned else [cases_under(device.profile) + cases_under("2023")]
    choices += [] if pinned else [all_cases()]  # as the text may name another profile
    for cases in choices:
        if chosen := [case for case in cases if only in case.name]:
            return [partial(case_check, device, case) for case in chosen]
    raise ArgumentError(f"no built-in case has {only!r} in its name")


def _logit_checks(device: Device, path: Path, notes: list[str]) -> list[Check]:
    if not device.target.profile.modern:
        return []
    if not installed.library_path():
        notes.append("The logits were not compared, as that needs llama.cpp: pip install 'ggml-gpu[llama]'.")
        return []
    try:
        with Model(path, repack=False) as model:
            group = "embedding" if model.embeds else "logits"
    except FileError as error:  # a file of tensors that is no language model still has matrices
        notes.append(f"The logits were not compared: {error}.")
        return []
    return [partial(_compare_logits, device, path, group)]


def _compare_logits(device: Device, path: Path, group: str) -> Outcome:
    adapter, short = device.gpu.adapter, device.target.tuning.small_workloads
    script = logits.prompt_and_steps(_SHORT_PROMPT if short else _PROMPT, _STEPS)
    options = Options(device.profile, None, adapter.index)
    try:
        result = logits.compare_model(path, options, script, Settings(device.threads))
    except OracleError as error:
        return Outcome(group, group, None, f"The {group} could not be compared, because {error}.")
    step, first = next(((n, one.first) for n, one in enumerate(result.steps) if one.first), (0, None))
    comparison = Comparison(sum(one.values for one in result.steps), result.differing, first)
    return Outcome(group, f"step {step} of the {group}", comparison, gpu_share=result.gpu_share)
