"""Running the GPU and the real ggml on the same inputs, and counting the values that differ."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from ggml_gpu.api.executor import Executor
from ggml_gpu.cases.case import Case
from ggml_gpu.cases.cpus import on_cpu
from ggml_gpu.cases.recorded import recorded_digest
from ggml_gpu.core.compare import Comparison, compare, digest
from ggml_gpu.core.errors import OracleError, UnsupportedError
from ggml_gpu.plan.reach import is_refused


@dataclass(frozen=True)
class Outcome:
    group: str
    case: str
    comparison: Comparison | None  # a digest cannot tell which values differ, so then all count
    note: str | None = None  # why the real ggml was not asked
    gpu_share: float | None = None  # of a model's nodes


Check = Callable[[], Outcome]


@dataclass
class Row:
    group: str
    cases: int = 0
    values: int = 0
    differing: int = 0
    first: str | None = None


@dataclass
class Report:
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    gpu_share: float | None = None

    @property
    def values(self) -> int:
        return sum(row.values for row in self.rows)

    @property
    def differing(self) -> int:
        return sum(row.differing for row in self.rows)

    def add(self, outcome: Outcome) -> None:
        if outcome.note and outcome.note not in self.notes:
            self.notes.append(outcome.note)
        if not outcome.comparison:
            return
        row = next((row for row in self.rows if row.group == outcome.group), None)
        if row is None:
            self.rows.append(row := Row(outcome.group))
        row.cases += 1
        row.values += outcome.comparison.values
        row.differing += outcome.comparison.differing
        if outcome.comparison.differing and not row.first:
            row.first = f"{outcome.case}: {outcome.comparison.first or 'the digest differs'}"
        if outcome.gpu_share is not None:
            self.gpu_share = outcome.gpu_share
            self.notes.append(f"{outcome.gpu_share:.1%} of the model's nodes ran on the GPU.")


def judge(case: Case, got: NDArray[Any]) -> Outcome:
    """Compares a result with the real ggml, or with its recorded digest where no build here has the case's traits."""
    group = f"{case.profile} {case.group}"
    try:
        return Outcome(group, case.name, compare(on_cpu(case), got))
    except OracleError as error:
        if not (recorded := recorded_digest(case)):
            return Outcome(group, case.name, None, f"Some cases were not compared, because {error}.")
        note = f"Compared with digests recorded from the real ggml, because {error}."
        return Outcome(group, case.name, Comparison(got.size, 0 if digest(got) == recorded else got.size), note)


def case_check(device: Executor, case: Case) -> Outcome:
    try:
        got = case.on_gpu(device)
    except UnsupportedError:
        if not is_refused(case.nodes(), case.setup):
            raise
        return Outcome(case.group, case.name, None, f"Cases that profile {case.profile} refuses were left out.")
    return judge(case, got)
