"""Checks that multiply a model's own matrices, as `load_gguf` put them on the GPU."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ggml_gpu.api.device import Device
from ggml_gpu.bridge.gguf.header import StoredTensor, read_header
from ggml_gpu.cases.case import Case
from ggml_gpu.cases.cpus import on_cpu
from ggml_gpu.cases.inputs import Inputs
from ggml_gpu.core.compare import compare
from ggml_gpu.core.errors import OracleError, UnsupportedError
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.ops.api import mul_mat, transpose
from ggml_gpu.validate.verify.report import Check, Outcome

# Generating, and reading a prompt with a column left over.
_COLUMNS = (1, 13)
_FOLDED_ROWS = 32  # the ggml of 2023 aborts on other counts of transposed f16 rows


def matrix_checks(device: Device, path: Path, notes: list[str]) -> Iterator[Check]:
    """Adds to `notes` what cannot be multiplied."""
    header, model = read_header(path), device.load_gguf(path)
    skipped = set()
    for name, stored in header.tensors.items():
        if len(stored.ne) < 2 or not stored.size:
            continue
        try:
            mul_mat(model[name], device.tensor(_activations(stored, 1, False)))
        except UnsupportedError:
            skipped.add(stored.type.name)
            continue
        yield from (partial(_check, device, stored, model[name], columns, False) for columns in _COLUMNS)
        if stored.type.name == "f16" and stored.ne[0] % _FOLDED_ROWS == 0 and stored.ne[1] > 1:
            yield partial(_check, device, stored, model[name], 1, True)
    if skipped:
        notes.append(f"Not checked, as this profile cannot multiply them: {', '.join(sorted(skipped))} matrices.")


def _activations(stored: StoredTensor, columns: int, transposed: bool) -> np.ndarray:
    return Inputs(ascii(stored.name), "heavy").floats(*stored.ne[:1:-1], columns, stored.ne[transposed])


def _check(device: Device, stored: StoredTensor, weight: Tensor, columns: int, transposed: bool) -> Outcome:
    x = _activations(stored, columns, transposed)
    got = mul_mat(transpose(weight) if transposed else weight, device.tensor(x)).numpy()
    blocks = np.fromfile(stored.path, np.uint8, stored.size, offset=stored.offset).reshape(*stored.ne[:0:-1], -1)

    def build(g: Any, _: Inputs) -> Any:
        a = g.tensor(blocks, stored.type.name, weight=True)
        return g.mul_mat(g.transpose(a) if transposed else a, g.tensor(x))

    group = f"{stored.type.name} {'transposed' if transposed else 'matrices'} by {columns}"
    profile = "2023" if transposed else device.profile
    try:
        expected = on_cpu(Case(group, "", build, profile=profile, threads=device.threads, repack=device.repack))
    except OracleError as error:
        return Outcome(group, stored.name, None, f"Some matrices were not compared, because {error}.")
    return Outcome(group, stored.name, compare(expected, got))
