import re
from pathlib import Path

import pytest

from ggml_gpu.cpu.traits import TRAITS
from tools import write_ops_page

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_page_of_ops_is_current():
    assert write_ops_page.PAGE.read_text() == write_ops_page.page()


def test_the_table_of_traits_is_current():
    rows = dict(re.findall(r"^\| `(\w+)` \| (`.*?`) \|", (ROOT / "docs/profiles.md").read_text(), re.MULTILINE))
    assert {name: rows.get(name) for name in TRAITS} == {
        name: ", ".join(f"`{one.word(value)}`" for value in one.values) for name, one in TRAITS.items()
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert page.name in ("README.md", *re.findall(r"docs/(\w+\.md)", PAGES[0].read_text()))
    for file, anchor in re.findall(r"\]\((?!http)([\w/.]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / file if file else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_example_of_the_api_runs(tiny_model, capsys):
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)[1]
    exec(code.replace("model.gguf", str(tiny_model())), {})
    assert capsys.readouterr().out == "(3, 512)\n"
