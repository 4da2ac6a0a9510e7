"""Which checks `verify` runs."""

from functools import partial
from pathlib import Path

from ggml_gpu.api.device import Device
from ggml_gpu.backend.registration import Options
from ggml_gpu.bridge.ggml.oracle import oracle_for
from ggml_gpu.cases.catalog import all_cases
from ggml_gpu.core.compare import Comparison
from ggml_gpu.core.errors import ArgumentError, FileError, OracleError
from ggml_gpu.hosts.llama import libllama
from ggml_gpu.hosts.llama.model import Model, Settings
from ggml_gpu.validate import logits
from ggml_gpu.validate.verify.matrices import matrix_checks
from ggml_gpu.validate.verify.report import Check, Outcome, case_checks

# The longer prompt takes tiled attention, and its steps split their keys among the threads.
_PROMPT, _SHORT_PROMPT, _STEPS = 300, 16, 4


def checks_for(device: Device, model: Path | None, profile: str | None, only: str, notes: list[str]) -> list[Check]:
    """A model's checks, or the built-in cases. What is left out, and why, is added to `notes`."""
    if model:
        try:
            with oracle_for(device.profile):
                pass
        except OracleError as error:
            notes.append(f"The built-in cases ran in place of the model, which needs the real ggml: {error}.")
        else:
            if checks := list(matrix_checks(device, model, notes)):
                return checks + _logit_checks(device, model, notes)
            raise ArgumentError(f"{model} has no matrix that the profile {device.profile} can multiply")
    cases = [case for case in all_cases() if profile in (None, case.profile) and only in case.name]
    if not cases:
        raise ArgumentError(f"no built-in case has {only!r} in its name")
    return list(case_checks(device, cases))


def _logit_checks(device: Device, path: Path, notes: list[str]) -> list[Check]:
    if not device.target.profile.modern:
        return []
    if not libllama.library_path():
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
    result = logits.compare_model(path, Options(device.profile, None, adapter.index), script, Settings(device.threads))
    step, first = next(((n, one.first) for n, one in enumerate(result.steps) if one.first), (0, None))
    comparison = Comparison(sum(one.values for one in result.steps), result.differing, first)
    return Outcome(group, f"step {step} of the {group}", comparison, gpu_share=result.gpu_share)
