"""python -m tools.conformance [--profile P] [--only REGEX] [--minutes M] [--to FILE]"""

import math
import os
import re
import tempfile
import time
from collections import Counter
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path

import typer

from ggml_gpu import Device
from ggml_gpu.cases.cpus import stock_cpu
from tools.conformance import architectures, operations
from tools.conformance.page import page
from tools.conformance.progress import Progress, folder_for

_CASES_TO_A_PROCESS = 160  # neighbours share their shaders, and their names must fit one argument


def main(
    profile: str = "",
    only: str = "",
    minutes: float = math.inf,
    to: Path | None = None,
    jobs: int = os.cpu_count() or 1,
) -> None:
    """Runs the cases and models whose names match `only`, starts none after `minutes`, and writes the page `to`."""
    # Each job has a CPU backend with many threads, which would spin while the others' wait for a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    deadline = time.monotonic() + 60 * minutes
    profile = profile or stock_cpu("avx2").profile.name  # as this machine builds it
    device = Device(profile)
    adapter = device.gpu.adapter
    progress = Progress(folder_for(dict(adapter.handle.info), device.arithmetic, profile), deadline)
    cases = [case for case in operations.listed(profile) if re.search(only, str(case))]
    with ThreadPoolExecutor(jobs) as pool:
        models = _compare_models(profile, only, pool, progress)
        checked = _check_cases(profile, [case for case in cases if case.claimed], pool, progress)
    if to:
        to.write_text(page(f"{adapter} with profile `{profile}`", cases, checked, models))
    raise typer.Exit(any(one.failed for one in checked) or any(one.failed for one in models.values()))


def _compare_models(profile: str, only: str, pool: Executor, progress: Progress) -> dict[str, architectures.Result]:
    def compare(file: Path) -> architectures.Result | None:
        return progress.result(file.name, architectures.Result, lambda: architectures.compare_apart(profile, file))

    with tempfile.TemporaryDirectory() as folder:
        files = [file for file in architectures.write_models(Path(folder)) if re.search(only, file.name)]
        models = {file.stem: found for file, found in zip(files, pool.map(compare, files), strict=True) if found}
    for name, found in models.items():
        if found.failed or not found.on_gpu:
            print(name, found)
    print(f"Compared {len(models)} of {len(files)} models", flush=True)
    return models


def _check_cases(
    profile: str, cases: list[operations.Listed], pool: Executor, progress: Progress
) -> list[operations.Result]:
    def check(batch: list[operations.Listed]) -> operations.Result | None:
        result = progress.result(repr(batch), operations.Result, lambda: operations.check(profile, batch))
        if result:
            summary = f"{batch[0].op} to {batch[-1].op}: {sum(result.nodes.values()):,} nodes equal"
            print(summary, *result.failures, sep="\n  ", flush=True)
        return result

    # The ops with the most cases go last, so that a run that is cut short has seen the most kinds.
    sizes = Counter(case.op for case in cases)
    cases = sorted(cases, key=lambda case: (sizes[case.op], case.op))
    batches = [cases[at : at + _CASES_TO_A_PROCESS] for at in range(0, len(cases), _CASES_TO_A_PROCESS)]
    results = [result for result in pool.map(check, batches) if result]
    print(f"Checked {len(results)} of {len(batches)} batches of cases")
    return results


typer.run(main)
