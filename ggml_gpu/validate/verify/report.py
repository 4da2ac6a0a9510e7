"""Running the GPU and the real ggml on the same inputs, and counting the values that differ."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from numpy.typing import NDArray

from ggml_gpu.api.executor import Executor
from ggml_gpu.cases.case import Case
from ggml_gpu.cases.catalog import recorded_digests
from ggml_gpu.core.compare import Comparison, compare, digest
from ggml_gpu.core.errors import OracleError


@dataclass(frozen=True)
class Outcome:
    group: str
    case: str
    comparison: Comparison
    # Why a recorded digest stood in for the real ggml. A digest cannot tell which values differ, so all count.
    by_digest: str | None = None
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
        if outcome.by_digest:
            note = f"Compared with digests recorded from the real ggml, because {outcome.by_digest}."
            if note not in self.notes:
                self.notes.append(note)


class Judge:
    """Compares results with the real ggml, or with its recorded digests where it cannot be had."""

    def __init__(self) -> None:
        self._unavailable: dict[str, str] = {}  # by profile, so that a failed build is not tried for every case

    def __call__(self, case: Case, got: NDArray[Any]) -> Outcome:
        group = f"{case.profile} {case.group}"
        if case.profile not in self._unavailable:
            try:
                return Outcome(group, case.name, compare(case.on_cpu(), got))
            except OracleError as error:
                self._unavailable[case.profile] = str(error)
        differing = 0 if digest(got) == recorded_digests()[case.name] else got.size
        return Outcome(group, case.name, Comparison(got.size, differing), self._unavailable[case.profile])


def case_checks(device: Executor, cases: Iterable[Case]) -> Iterator[Check]:
    judge = Judge()

    def check(case: Case) -> Outcome:
        return judge(case, case.on_gpu(device))

    return (partial(check, case) for case in cases)
