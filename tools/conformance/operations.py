"""test-backend-ops under `exec --check`. Its own tolerance does not count; the check compares every bit."""

import csv
import io
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ggml_gpu.backend.tables import NAME
from ggml_gpu.bridge.ggml import builds


@dataclass(frozen=True)
class Listed:
    op: str
    params: str
    claimed: bool

    def __str__(self) -> str:
        return f"{self.op}({self.params})"


@dataclass(frozen=True)
class Result:
    """Each count is by op."""

    cases: dict[str, int]
    nodes: dict[str, int]  # that the GPU computed and the CPU confirmed
    failures: list[str]

    @property
    def failed(self) -> bool:
        return bool(self.failures)


def _program() -> Path:
    return builds.llama_cpp("test-backend-ops") / "test-backend-ops"


def _run(profile: str, options: Sequence[str], arguments: Sequence[str]) -> tuple[list[dict[str, str]], str]:
    command = [sys.executable, "-m", "ggml_gpu", "exec", "--profile", profile, *options, "--", str(_program())]
    done = subprocess.run([*command, *arguments, "--output", "csv"], capture_output=True, text=True, errors="replace")
    table = "".join(line for line in io.StringIO(done.stdout) if line.startswith('"'))
    return list(csv.DictReader(io.StringIO(table))), done.stderr


def listed(profile: str) -> list[Listed]:
    """Every case that the CPU itself supports."""
    (ours, errors), (cpu, _) = (_run(profile, [], ["support", "-b", device]) for device in (NAME, "CPU"))
    if not ours:
        raise RuntimeError(f"test-backend-ops listed no case: {errors}")
    pairs = zip(ours, cpu, strict=True)
    return [Listed(a["op_name"], a["op_params"], a["supported"] == "1") for a, b in pairs if b["supported"] == "1"]


def check(profile: str, cases: Sequence[Listed]) -> Result:
    names = ",".join(map(str, cases))
    with tempfile.NamedTemporaryFile() as file:
        rows, errors = _run(profile, ["--check", "--report", file.name], ["test", "-b", NAME, "-o", names])
        report = json.load(file)
    ran = {(row["op_name"], row["op_params"]) for row in rows if row["supported"] == "1"}
    failures = report["differences"] + report["errors"]
    if missing := [case for case in cases if (case.op, case.params) not in ran]:
        failures.append(f"{len(missing)} cases did not run, from {missing[0]}: {errors[-300:]}")
    # The program has its CPU compute each node once, to compare with.
    if left := Counter(report["on_host"]) - Counter(report["checked"]):
        failures.append(f"the GPU claimed nodes that the CPU computed: {dict(left)}")
    return Result(Counter(case.op for case in cases), report["checked"], failures)
