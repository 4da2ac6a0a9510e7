"""Choosing an adapter's arithmetic: the probe proposes a form, and real kernels must then give the recorded bits."""

import functools
import hashlib
import json
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

from ggml_gpu.cases.case import GpuEngine
from ggml_gpu.cases.catalog import all_cases
from ggml_gpu.cases.recorded import recorded_digest
from ggml_gpu.core.cache import cache_folder
from ggml_gpu.core.compare import digest
from ggml_gpu.core.errors import ArgumentError, DeviceError, OutOfMemoryError
from ggml_gpu.runtime import templates
from ggml_gpu.runtime.adapters import Adapter
from ggml_gpu.runtime.arithmetic import INTEGER, Arithmetic
from ggml_gpu.runtime.gpu import Gpu, open_gpu
from ggml_gpu.runtime.probe import probe

log = logging.getLogger(__name__)

MakeEngine = Callable[[Gpu, Arithmetic], GpuEngine]


@dataclass(frozen=True)
class Examination:
    index: int
    name: str
    wrong: dict[str, float]  # for each operation, the share of results that its own instructions get wrong
    arithmetic: Arithmetic | None
    refused: str | None = None


def examine(adapter: Adapter, engine: MakeEngine) -> Examination:
    wrong = {}
    try:
        gpu = open_gpu(adapter)
        with suppress(DeviceError):  # the integer form may work where the probe does not
            wrong = probe(gpu).wrong
        return Examination(adapter.index, str(adapter), wrong, qualified_arithmetic(gpu, engine))
    except DeviceError as error:
        return Examination(adapter.index, str(adapter), wrong, None, str(error))


def qualified_arithmetic(gpu: Gpu, engine: MakeEngine, wanted: str | None = None) -> Arithmetic:
    wanted = wanted or os.environ.get("GGML_GPU_ARITHMETIC") or "auto"
    if wanted not in ("auto", "integer"):
        raise ArgumentError(f"the arithmetic must be 'auto' or 'integer', not {wanted!r}")
    return _remembered(gpu, engine, wanted)


@functools.cache
def _remembered(gpu: Gpu, engine: MakeEngine, wanted: str) -> Arithmetic:
    """The check runs again only when the adapter, its driver, wgpu or the kernels change."""
    identity = repr((dict(gpu.adapter.handle.info), version("wgpu"), fingerprint(), wanted))
    record = cache_folder("adapters") / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.json"
    with suppress(OSError, ValueError, TypeError):
        return Arithmetic(**json.loads(record.read_bytes()))
    log.info("Checking %s against the recorded results, once", gpu.adapter)
    arithmetic = _first_that_passes(gpu, engine, INTEGER if wanted == "integer" else _proposed(gpu))
    with suppress(OSError):  # without a cache, the check is just repeated
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(asdict(arithmetic)))
    return arithmetic


@functools.cache
def fingerprint() -> str:
    """Changes whenever a shader or the code that plans it does."""
    package = Path(__file__).parent.parent
    planning = [file for part in ("cpu", "ops", "plan") for file in (package / part).rglob("*.py")]
    files = [*sorted(templates.FOLDER.rglob("*.wgsl")), *sorted(planning)]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _proposed(gpu: Gpu) -> Arithmetic:
    try:
        return probe(gpu).arithmetic
    except OutOfMemoryError:
        raise
    except DeviceError as error:  # a driver may advertise f64 and then fail to compile it
        log.warning("On %s, %s", gpu.adapter, error)
        return INTEGER


def _first_that_passes(gpu: Gpu, engine: MakeEngine, proposed: Arithmetic) -> Arithmetic:
    for arithmetic in dict.fromkeys([proposed, INTEGER]):
        fault = _first_fault(engine(gpu, arithmetic))
        if fault is None:
            return arithmetic
        log.warning("In %s arithmetic on %s, %s", arithmetic.name, gpu.adapter, fault)
    raise DeviceError(f"{gpu.adapter} cannot give exact results, even with integers alone: {fault}")


def _first_fault(engine: GpuEngine) -> str | None:
    for case in all_cases():
        try:
            if case.quick and digest(case.on_gpu(engine)) != recorded_digest(case):
                return f"the case {case.name!r} gives wrong bits"
        except OutOfMemoryError:
            raise
        except DeviceError as error:
            return str(error)
    return None
