"""Which checks `verify` runs."""

from pathlib import Path

from ggml_gpu.device import Device
from ggml_gpu.errors import ArgumentError, OracleError
from ggml_gpu.validate.cases import all_cases
from ggml_gpu.validate.matrices import matrix_checks
from ggml_gpu.validate.oracle import oracle_for
from ggml_gpu.validate.verify import Check, case_checks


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
                return checks
            raise ArgumentError(f"{model} has no matrix that the profile {device.profile} can multiply")
    cases = [case for case in all_cases() if profile in (None, case.profile) and only in case.name]
    if not cases:
        raise ArgumentError(f"no built-in case has {only!r} in its name")
    return list(case_checks(device, cases))
