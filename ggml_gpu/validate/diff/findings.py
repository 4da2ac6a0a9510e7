"""Comparing the two sides' nodes and logits, and keeping only the firsts and a tally for each node."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.core.compare import compare
from ggml_gpu.validate.diff.causes import cause_of
from ggml_gpu.validate.diff.report import First, NotFinite, Report, Tally
from ggml_gpu.validate.diff.tokens import by_token, defined, locate, numbers, shared_tokens
from ggml_gpu.validate.diff.watch import Identity, Seen
from ggml_gpu.validate.sides import Side

# Step, place in the graph, token. The least has no earlier node that differs for any token, so its inputs are equal.
Rank = tuple[int, int, int]
_RANKED = 12


class Findings:
    def __init__(self, report: Report, sides: dict[str, Side]) -> None:
        self._report, self._sides = report, sides
        self._tallies: dict[Identity, Tally] = {}
        self._first_rank: Rank | None = None
        self._first_tally: Tally | None = None
        self._not_finite: dict[str, tuple[Rank, NotFinite]] = {}
        self._uncompared: dict[str, dict[Identity, str]] = {"A": {}, "B": {}}
        self._compared: dict[str, set[Identity]] = {"A": set(), "B": set()}
        self._changed: dict[str, int] = {}  # the step in which watching a side first changed its logits
        self._flash_from: dict[str, int] = {}  # the place of each side's first flash attention
        self.step = 0

    def look_at(self, label: str, seen: Seen, array: NDArray[Any]) -> None:
        """Every node of each side comes here."""
        if seen.node.op == "flash_attn_ext":
            self._flash_from.setdefault(label, seen.place)
        if seen.identity not in self._compared[label]:
            self._uncompared[label][seen.identity] = seen.name
        if label in self._not_finite and self._not_finite[label][0] < (self.step, seen.place, 0):
            return
        part = numbers(by_token(seen, array, seen.tokens), seen.node.out.type)
        wrong = ~np.isfinite(part)
        if seen.masked:
            wrong &= ~np.isneginf(part)
        if (wrong := wrong & defined(seen, part, seen.tokens)).any():
            index = int(wrong.argmax())
            token, element = locate(seen, part.shape, index, seen.tokens)
            place = self.step, token, seen.identity.layer, seen.name, seen.node.op, element
            found = (self.step, seen.place, token), NotFinite(*place, label, str(float(part.flat[index])))
            self._not_finite[label] = min(self._not_finite.get(label, found), found, key=lambda pair: pair[0])

    def compare(self, nodes: dict[str, Seen], arrays: dict[str, NDArray[Any]]) -> None:
        a, b = nodes["A"], nodes["B"]
        if not (tokens := shared_tokens(a, b)):
            return
        x, y = (numbers(by_token(nodes[at], arrays[at], tokens), nodes[at].node.out.type) for at in "AB")
        if x.size != y.size:
            return
        y = y.reshape(x.shape)
        if x.dtype != y.dtype:
            x, y = x.astype(np.float32), y.astype(np.float32)
        count = x.size
        if a.by_cell:
            visible = np.broadcast_to(defined(a, x, tokens), x.shape)
            x, y, count = np.where(visible, x, 0), np.where(visible, y, 0), int(visible.sum())
        for label, seen in nodes.items():
            self._compared[label].add(seen.identity)
            self._uncompared[label].pop(seen.identity, None)

        comparison = compare(x, y)
        named = b if b.node.op == "flash_attn_ext" else a
        tally = self._tallies.setdefault(a.identity, Tally(named.identity.layer, named.name, named.node.op))
        tally.values += count
        if not (difference := comparison.first):
            return
        tally.differing += comparison.differing
        tally.error = max(tally.error, _error(x, y))
        tally.step = self.step if tally.step is None else tally.step
        token, element = locate(a, x.shape, difference.index, tokens)
        rank = self.step, a.place, token
        if not self._first_rank or rank < self._first_rank:
            place = self.step, token, tally.layer, tally.name, tally.op, element
            shapes = {label: _shapes(nodes[label]) for label in "AB"}
            flash = [label for label, start in self._flash_from.items() if start <= nodes[label].place]
            cause = cause_of(self._sides, nodes, token, flash)
            self._first_rank, self._first_tally = rank, tally
            self._report.first = First(*place, shapes, difference.expected, difference.got, difference.ulps, cause)

    def compare_logits(self, token: int, whole: dict[str, NDArray[Any]], watched: dict[str, NDArray[Any]]) -> None:
        """A kernel that runs several nodes at once runs only where nobody watches them."""
        for label, logits in watched.items():
            if compare(whole[label], logits).differing:
                self._changed.setdefault(label, self.step)
        difference = compare(whole["A"], whole["B"]).first
        if difference and not self._report.first_logits:
            row, column = divmod(difference.index, whole["A"].shape[1])
            place = self.step, token, None, "logits", "graph", [column, row, 0, 0]
            shapes = dict.fromkeys("AB", f"f32 ne={list(whole['A'].shape[::-1])}")
            self._report.first_logits = First(*place, shapes, difference.expected, difference.got, difference.ulps, "")

    def finish(self) -> None:
        report, logits = self._report, self._report.first_logits
        if logits and not (report.first and report.first.step <= logits.step):
            cause = "the compared nodes are equal when computed one by one, and only the logits differ"
            if sides := " and ".join(label for label, step in self._changed.items() if step <= logits.step):
                cause += f": suspect a kernel of {sides} that fuses nodes"
            report.first = replace(logits, cause=cause)
        elif self._first_tally:
            self._first_tally.first = True
        for label, step in self._changed.items():
            report.notes.append(f"from step {step}, {label} gives other logits node by node than for whole graphs")
        for label, names in self._uncompared.items():
            if names:
                some = ", ".join(list(names.values())[:3]) + ", ..." * (len(names) > 3)
                report.notes.append(
                    f"{len(names):,} node(s) of {label} are not compared, having no match on the other side: {some}"
                )
        report.not_finite = [found for _, found in sorted(self._not_finite.values(), key=lambda pair: pair[0])]
        report.nodes = list(self._tallies.values())
        report.worst = sorted(report.differing, key=lambda node: -node.error)[:_RANKED]


def _error(x: NDArray[Any], y: NDArray[Any]) -> float:
    finite = np.isfinite(x) & np.isfinite(y)
    if not np.array_equal(x[~finite], y[~finite], equal_nan=True):
        return float("inf")
    x, y = (values[finite].astype(np.float64) for values in (x, y))
    scale = max(np.abs(x).max(), np.abs(y).max())
    return float(np.abs(x - y).max() / scale) if scale else 0.0


def _shapes(seen: Seen) -> str:
    return f"{seen.node.out} = {seen.node.op}({', '.join(str(source) for source in seen.node.sources if source)})"
