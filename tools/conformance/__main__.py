"""python -m tools.conformance [--profile P] [--only REGEX] [--minutes M] [--to FILE]"""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import typer

from ggml_gpu import Device
from ggml_gpu.cases.cpus import stock_cpu
from tools.conformance import architectures, crowd, operations
from tools.conformance.page import page
from tools.conformance.progress import Progress, folder_for

_CASES_TO_A_PROCESS = 160  # neighbours share their shaders, and their names must fit one argument
_GRAPHS, _GRAPHS_TO_A_PROCESS = 5000, 250


def main(
    profile: str = "",
    only: str = "",
    minutes: float = math.inf,
    to: Path | None = None,
    jobs: int = os.cpu_count() or 1,
) -> None:
    """Runs the cases, models and "random graphs" whose names match `only`, and writes the page `to`.

    It starts none after `minutes`.
    """
    # Each job has a CPU backend with many threads, which would spin while the others' wait for a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("GGML_NO_BACKTRACE", "1")
    deadline = time.monotonic() + 60 * minutes
    profile = profile or stock_cpu("avx2").profile.name  # as this machine builds it
    device = Device(profile)
    adapter = device.gpu.adapter
    progress = Progress(folder_for(dict(adapter.handle.info), device.arithmetic, profile), deadline)
    cases = [case for case in operations.listed(profile) if re.search(only, str(case))]
    with ThreadPoolExecutor(jobs) as pool:
        models = _compare_models(profile, only, pool, progress)
        failures = _crowd_models(only, pool, progress) + _random_graphs(profile, only, pool, progress)
        checked = _check_cases(profile, [case for case in cases if case.claimed], pool, progress)
    if to:
        to.write_text(page(f"{adapter} with profile `{profile}`", cases, checked, models))
    raise typer.Exit(bool(failures) or any(one.failed for one in checked) or any(one.failed for one in models.values()))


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


@dataclass(frozen=True)
class _Printed:
    """What a module of this package printed, in a process of its own, which llama.cpp may abort."""

    text: str
    failed: bool

    @staticmethod
    def by(module: str, *arguments: object, fails: Callable[[int, str], object]) -> "_Printed":
        command = [sys.executable, "-m", f"{__package__}.{module}", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        text = done.stderr.strip()[-300:] if done.returncode else done.stdout.strip()
        return _Printed(text, bool(fails(done.returncode, text)))


def _crowd_models(only: str, pool: Executor, progress: Progress) -> list[str]:
    def fails(status: int, text: str) -> bool:
        return crowd.DIFFERS in text or bool(status and "GGML_ASSERT" not in text)  # some cannot take several sequences

    def run(file: Path) -> _Printed | None:
        return progress.result(f"crowd {file.name}", _Printed, lambda: _Printed.by("crowd", file, fails=fails))

    with tempfile.TemporaryDirectory() as folder:
        files = [file for file in architectures.write_models(Path(folder)) if re.search(only, file.name)]
        results = {file.stem: found for file, found in zip(files, pool.map(run, files), strict=True) if found}
    for name, found in results.items():
        if found.text != json.dumps([crowd.EQUAL] * 2):
            print(name, "among other requests:", found.text)
    print(f"Ran {len(results)} of {len(files)} models among other requests", flush=True)
    return [name for name, found in results.items() if found.failed]


def _random_graphs(profile: str, only: str, pool: Executor, progress: Progress) -> list[str]:
    def run(start: int) -> _Printed | None:
        seeds = start, start + _GRAPHS_TO_A_PROCESS
        work = partial(_Printed.by, "properties", profile, *seeds, fails=lambda status, text: status or text)
        return progress.result(f"graphs {start}", _Printed, work)

    starts = range(0, _GRAPHS if re.search(only, "random graphs") else 0, _GRAPHS_TO_A_PROCESS)
    results = [result for result in pool.map(run, starts) if result]
    failures = [result.text for result in results if result.failed]
    print(*failures, f"Compared {len(results) * _GRAPHS_TO_A_PROCESS:,} random graphs", sep="\n", flush=True)
    return failures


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
