"""python -m tools.conformance [--profile P] [--only REGEX] [--to FILE]"""

import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import typer

from ggml_gpu import Device
from tools.conformance import architectures, operations
from tools.conformance.page import page

_CASES_TO_A_PROCESS = 160  # neighbours share their shaders, and their names must fit one argument


def main(profile: str = "avx2", only: str = "", to: Path | None = None, jobs: int = os.cpu_count() or 1) -> None:
    """Runs the cases and models whose names match `only`, and writes the page `to` a file."""
    adapter = Device(profile).gpu.adapter
    cases = [case for case in operations.listed(profile) if re.search(only, f"{case.op}({case.params})")]
    claimed = [case for case in cases if case.claimed]
    batches = [claimed[at : at + _CASES_TO_A_PROCESS] for at in range(0, len(claimed), _CASES_TO_A_PROCESS)]
    checked, models = operations.Result(), {}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(jobs) as pool:
        files = [file for file in architectures.write_models(Path(folder)) if re.search(only, file.name)]
        for file, found in zip(files, pool.map(partial(architectures.compare_apart, profile), files), strict=True):
            models[file.stem] = found
            if found.differing or not found.on_gpu:
                print(file.stem, found, flush=True)
        for batch, result in zip(batches, pool.map(partial(operations.check, profile), batches), strict=True):
            print(
                f"{batch[0].op} to {batch[-1].op}: {result.nodes.total():,} nodes equal",
                *result.failures,
                sep="\n  ",
                flush=True,
            )
            checked.on_host += result.on_host
            checked.failures += result.failures
            checked.passed += result.passed
    if to:
        to.write_text(page(f"{adapter} with profile `{profile}`", cases, checked, models))
    raise typer.Exit(bool(checked.failures) or any(one.differing or one.error for one in models.values()))


typer.run(main)
