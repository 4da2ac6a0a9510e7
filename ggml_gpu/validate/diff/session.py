"""Running two sides in step. Each has a context that is watched node by node, and one that runs whole graphs."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.core.errors import ArgumentError
from ggml_gpu.hosts.llama import text
from ggml_gpu.hosts.llama.model import Context, Model
from ggml_gpu.validate.diff.findings import Findings
from ggml_gpu.validate.diff.report import Parting, Report
from ggml_gpu.validate.diff.spool import Spool
from ggml_gpu.validate.diff.tokens import by_token, defined, shared_tokens
from ggml_gpu.validate.diff.watch import Seen, Values, Watcher
from ggml_gpu.validate.logits import sample_tokens
from ggml_gpu.validate.sides import Side

_SAMPLE_TOKENS = 32


def diff_model(
    path: Path,
    a: Side,
    b: Side,
    prompt: str | None = None,
    steps: int = 8,
    *,
    chat: bool = True,
    isolate: bool = False,
    progress: Callable[[range], Iterable[int]] = iter,
) -> Report:
    sides = {"A": a.resolved(), "B": b.resolved()}
    report = Report(path.name, {label: _described(side) for label, side in sides.items()}, isolate)
    with ExitStack() as stack:
        pair = _Pair(report, sides, stack)
        pair.open(path, prompt, chat, steps)
        for step in progress(range(1 if pair.whole["A"].model.embeds else steps)):
            pair.take_step(step)
        pair.findings.finish()
    return report


def _described(side: Side) -> str:
    options, settings = side.options, side.settings
    listed = {
        "profile": options.profile,
        "threads": settings.threads,
        "ubatch": settings.ubatch,
        "flash": settings.flash,
        "cache-type": settings.cache_type,
        "repack": "on" if options.repack else "off",
        "layers": side.layers if side.layers >= 0 else None,
        "adapter": options.adapter,
        "fuse": None if options.fuse else "off",
    }
    return f"{side.device}:" + ",".join(f"{name}={value}" for name, value in listed.items() if value is not None)


class _Pair:
    def __init__(self, report: Report, sides: dict[str, Side], stack: ExitStack) -> None:
        self._report, self._sides, self._stack = report, sides, stack
        self.findings = Findings(report, sides)
        self.whole: dict[str, Context] = {}
        self._watchers: dict[str, Watcher] = {}
        # The side with the larger ubatch goes first, so that two of its ubatches cover any of the other's.
        self._leader, self._follower = sorted(sides, key=lambda label: -sides[label].settings.ubatch)
        self._spools: deque[Spool] = deque()
        stack.callback(self._close_spools)

    def _close_spools(self) -> None:
        for spool in self._spools:
            spool.close()

    def open(self, path: Path, prompt: str | None, chat: bool, steps: int) -> None:
        report = self._report
        for label, side in self._sides.items():
            model = self._stack.enter_context(side.load(path))
            report.prompt = report.prompt or _tokens_of(model, prompt, chat)
            settings = replace(side.settings, context=len(report.prompt) + steps)
            self.whole[label] = self._stack.enter_context(Context(model, settings))
            self._watchers[label] = watcher = Watcher(model, settings)
            self._stack.enter_context(watcher.context)
            watcher.learn_shapes(report.prompt[0])

    def take_step(self, step: int) -> None:
        report, self.findings.step = self._report, step
        tokens, position = (report.tokens[-1:], len(report.prompt) + step - 1) if step else (report.prompt, 0)
        whole = {label: one.decode(tokens) if step else one.start(tokens) for label, one in self.whole.items()}
        watched = self._watch(tokens, position)
        if report.isolate:
            del watched[self._follower]  # which are the leader's by now
        self.findings.compare_logits(position + len(tokens) - 1, whole, watched)

        model = self.whole["A"].model
        a, b = (0 if model.embeds else int(whole[label].argmax()) for label in "AB")
        report.tokens.append(a)
        if a != b and not report.parting:
            spelt = [text.piece(model, one, control=True) if text.has_tokenizer(model) else b"" for one in (a, b)]
            report.parting = Parting(step, a, b, *(piece.decode(errors="replace") for piece in spelt))

    def _watch(self, tokens: Sequence[int], position: int) -> dict[str, NDArray[np.float32]]:
        leader, follower, logits = self._leader, self._follower, {}
        long, short = (self._sides[label].settings.ubatch for label in (leader, follower))
        ahead = 0
        for start in range(0, len(tokens), short):
            part = tokens[start : start + short]
            while self._spools and self._spools[0].stop <= position + start:
                self._spools.popleft().close()
            if ahead < start + len(part):
                led = tokens[ahead : ahead + long]
                self._spools.append(Spool(position + ahead + len(led)))
                logits[leader] = self._watchers[leader].read(led, position + ahead, self._record)
                ahead += len(led)
            logits[follower] = self._watchers[follower].read(part, position + start, self._follow)
        return logits

    def _record(self, seen: Seen, values: Values) -> None:
        self.findings.look_at(self._leader, seen, values.array)
        self._spools[-1].add(seen, values.array)

    def _follow(self, seen: Seen, values: Values) -> None:
        self.findings.look_at(self._follower, seen, values.array)
        for spool in self._spools:
            if partner := spool.partner(seen):
                led = spool.values(partner)
                nodes = {self._leader: partner, self._follower: seen}
                self.findings.compare(nodes, {self._leader: led, self._follower: values.array})
                if self._report.isolate:
                    _overwrite(seen, values, partner, led)


def _overwrite(seen: Seen, values: Values, partner: Seen, led: NDArray[Any]) -> None:
    """Gives the follower the leader's result, so that the next node has the same inputs on both sides."""
    tokens = shared_tokens(seen, partner)
    if tokens and seen.node.out.type == partner.node.out.type:
        target, source = by_token(seen, values.array, tokens), by_token(partner, led, tokens)
        if target.size == source.size:
            np.copyto(target, source.reshape(target.shape), where=defined(seen, target, tokens))
            values.store()


def _tokens_of(model: Model, prompt: str | None, chat: bool) -> list[int]:
    tokens = sample_tokens(model, _SAMPLE_TOKENS) if prompt is None else text.prompt_tokens(model, prompt, chat)
    if not tokens:
        raise ArgumentError("the prompt has no tokens")
    return tokens
