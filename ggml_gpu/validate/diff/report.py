"""What a diff finds. The fields are those of `--json`."""

from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Place:
    step: int  # 0 reads the prompt, and each later step one token
    token: int  # its position, from 0
    layer: int | None
    name: str
    op: str
    element: list[int]  # ggml's four indices

    def __str__(self) -> str:
        layer = "" if self.layer is None else f"layer {self.layer}, "
        return f"step {self.step}, token {self.token}, {layer}{self.name} ({self.op})"


@dataclass(frozen=True)
class First(Place):
    """The element is counted in A's result."""

    shapes: dict[str, str]  # for each side, the result and the operands
    a: str  # in hex
    b: str
    ulps: int | None
    cause: str


@dataclass(frozen=True)
class NotFinite(Place):
    side: str
    value: str


@dataclass(frozen=True)
class Parting:
    step: int
    a: int  # the token that each side would take
    b: int
    a_text: str
    b_text: str


@dataclass
class Tally:
    """One node over all the steps."""

    layer: int | None
    name: str
    op: str
    values: int = 0
    differing: int = 0
    error: float = 0.0  # the largest difference, as a share of the largest value beside it
    step: int | None = None  # the first in which it differs
    first: bool = False  # whether it holds the first difference


@dataclass
class Report:
    model: str
    sides: dict[str, str]
    isolate: bool
    prompt: list[int] = field(default_factory=list)
    tokens: list[int] = field(default_factory=list)  # A's greedy choices
    first: First | None = None
    first_logits: First | None = None  # of the runs that nobody watched
    not_finite: list[NotFinite] = field(default_factory=list)  # each side's first
    parting: Parting | None = None
    notes: list[str] = field(default_factory=list)
    nodes: list[Tally] = field(default_factory=list)  # in the graph's order
    worst: list[Tally] = field(default_factory=list)  # those with the largest errors

    @property
    def differing(self) -> list[Tally]:
        return [node for node in self.nodes if node.differing]

    @property
    def verdict(self) -> str:
        values = sum(node.values for node in self.nodes)
        work = f"{len(self.tokens):,} step(s), from a prompt of {len(self.prompt):,} token(s)"
        if not self.first:
            return f"Equal: {values:,} values of {len(self.nodes):,} nodes, and the logits, in {work}."
        return f"Different: {len(self.differing):,} of {len(self.nodes):,} nodes, in {work}."

    def findings(self) -> Iterator[tuple[str, str]]:
        """Headings and their sentences."""
        if first := self.first:
            yield "First difference", str(first)
            yield from ((f"Shapes in {side}", shapes) for side, shapes in first.shapes.items())
            ulps = "" if first.ulps is None else f" ({first.ulps:,} ULP)"
            yield "Element", f"{first.element}: A {first.a}, B {first.b}{ulps}"
            yield "Cause", first.cause
            yield "Logits", f"first differ in step {self.first_logits.step}" if self.first_logits else "equal"
        found = [f"{one.value} in {one.side} at {one}, element {one.element}" for one in self.not_finite]
        yield "NaN or infinity", "; ".join(found) or "none"
        if parting := self.parting:
            choices = f"A takes {parting.a} {parting.a_text!r}, B takes {parting.b} {parting.b_text!r}"
            yield "Greedy text", f"parts at step {parting.step}: {choices}"
        else:
            yield "Greedy text", "the same"
        yield from (("Note", note) for note in self.notes)
