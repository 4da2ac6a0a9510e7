"""Draws docs/performance.svg: ggml-gpu bench q8_0 q4_k_m --peer PATH --json | python tools/write_chart.py"""

import json
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

_CHART = Path(__file__).parent.parent / "docs" / "performance.svg"
_PANELS = {"generating": "Generating, tg128", "prompt": "Reading a prompt, pp512"}
_PANEL, _LABEL, _BAR, _LINE = 400, 90, 250, 22  # in pixels
_OURS, _OTHERS = "#1f6fb2", "#a9b1ba"


def panel(models: list[dict[str, Any]], test: str) -> Iterator[str]:
    """Its lines, each drawn on the baseline y = 0."""
    yield f'<text font-weight="bold">{_PANELS[test]} (tokens a second)</text>'
    best = max(rates[test] for model in models for rates in model["rates"].values())
    for model in models:
        yield f'<text font-weight="bold" fill="#57606a">{escape(Path(model["name"]).stem.upper())}</text>'
        for backend, rates in model["rates"].items():
            length, colour = _BAR * rates[test] / best, _OURS if backend == "ggml-gpu" else _OTHERS
            name = backend.partition(",")[0]  # a peer lists every backend that it was built with
            yield (
                f'<text x="12">{escape(name)}</text>'
                f'<rect x="{_LABEL}" y="-13" width="{length:.1f}" height="16" fill="{colour}"/>'
                f'<text x="{_LABEL + length + 6:.1f}">{rates[test]:,.0f}</text>'
            )


def chart(models: list[dict[str, Any]]) -> str:
    panels = [list(panel(models, test)) for test in _PANELS]
    size = f'width="{_PANEL * len(panels) + 16}" height="{_LINE * (len(panels[0]) + 1)}"'
    lines = [
        f'<g transform="translate({16 + _PANEL * column} {_LINE * row})">{line}</g>\n'
        for column, one in enumerate(panels)
        for row, line in enumerate(one, 1)
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">\n'
        f'<rect {size} fill="white"/>\n{"".join(lines)}</svg>\n'
    )


if __name__ == "__main__":
    _CHART.write_text(chart(json.load(sys.stdin)["models"]))
