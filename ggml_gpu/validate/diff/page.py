"""A report as one page of HTML, with no script and nothing to fetch."""

import math
import re
from collections import Counter
from importlib.resources import files

import jinja2

from ggml_gpu.core.terminal import escaped
from ggml_gpu.validate.diff.report import Report, Tally

# The least error of each shade. One ULP of an f32 is about 1e-7.
_SHADES = {"below 1e-6": 0.0, "from 1e-6": 1e-6, "from 1e-4": 1e-4, "from 1e-2": 1e-2, "NaN or infinity": math.inf}
_LAYER = re.compile(r"(-|_l)\d+$|^node_\d+$")

Row = tuple[str, str, int]  # a name without its layer, the op, and which of those in the layer


def page_of(report: Report) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_visible)
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    layers = sorted({node.layer for node in report.nodes if node.layer is not None})
    return template.render(report=report, layers=[*layers, None], rows=_rows(report), shades=_SHADES, shade=_shade)


def _visible(value: object) -> str:
    return escaped(str(value))


def _rows(report: Report) -> dict[Row, dict[int | None, Tally]]:
    rows: dict[Row, dict[int | None, Tally]] = {}
    counts: Counter[tuple[int | None, str, str]] = Counter()
    for node in report.nodes:
        name = _LAYER.sub("", node.name)
        counts[node.layer, name, node.op] += 1
        rows.setdefault((name, node.op, counts[node.layer, name, node.op]), {})[node.layer] = node
    return rows


def _shade(node: Tally) -> int:
    return sum(node.error >= least for least in _SHADES.values()) if node.differing else 0
