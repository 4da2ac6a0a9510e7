"""The shaders as text: their tables, and how their files are put together."""

import re
from decimal import Decimal

import pytest

from ggml_gpu.core.types import F32
from ggml_gpu.runtime import templates
from ggml_gpu.runtime.arithmetic import INTEGER

SOURCES = {
    path.relative_to(templates.FOLDER).with_suffix("").as_posix(): path.read_text()
    for path in templates.FOLDER.rglob("*.wgsl")
}


def table(file):
    entries = re.search(r"{% set table %}(.*?){% endset %}", SOURCES[f"libm/{file}"], re.DOTALL)[1]
    return [float.fromhex(entry) for entry in entries.split()]


# Decimal is used so that no definition depends on the host's libm.
def test_the_table_of_exp2_is_powers_of_two():
    assert table("exp2") == [float(2 ** (Decimal(step) / 32)) for step in range(32)]


@pytest.mark.parametrize(("file", "log_of_base"), [("logf", Decimal(1)), ("powf", Decimal(2).ln())])
def test_a_table_of_logarithms_matches_the_inverses(file, log_of_base):
    inverses = table("log_range")
    assert len(inverses) == 16
    assert table(file) == [float((1 / Decimal(inverse)).ln() / log_of_base) for inverse in inverses]


def test_use_is_the_only_way_to_another_file():
    other_ways = re.compile(r"{%[-+]?\s*(include|import|from|extends)\b")
    assert [file for file, source in SOURCES.items() if other_ways.search(source)] == []


def test_every_file_that_is_used_by_name_exists():
    named = {name for source in SOURCES.values() for name in re.findall(r'\buse\(\s*"([\w/.]+)"\s*[,)]', source)}
    assert named and named <= SOURCES.keys()


def test_a_rendered_shader_has_one_marked_section_for_each_file_and_arguments():
    views = ["a", "b", "out"]
    variables = {
        "speculative": False,
        "threads": 64,
        "types": dict.fromkeys(views, F32),
        "scalars": {"first": "u32", "last": "u32", "vector": "u32"},
        "known": {},
        "arithmetic": INTEGER,
    }
    source = templates.render("ops/solve_tri", views, variables)
    sections = re.findall(r"^// ---- (.*)", source, re.MULTILINE)
    assert len(sections) == len(set(sections))
    assert {"view/load.wgsl, view=a", "view/load.wgsl, view=b", "arith/formats.wgsl"} <= set(sections)
    assert sections[-2:] == ["ops/solve_tri.wgsl", "frame.wgsl"]
    assert "\n\n\n" not in source
