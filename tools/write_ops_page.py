"""Writes docs/ops.md from the signatures and docstrings of the Python API."""

import inspect
from pathlib import Path

from ggml_gpu.ops import api

PAGE = Path(__file__).parent.parent / "docs" / "ops.md"


def page() -> str:
    lines = ["# Ops", "", "These are the functions of `ggml_gpu`; [api.md](api.md) says how they are used."]
    lines += ["`tools/write_ops_page.py` writes this page from their docstrings.", "", "| Op | Notes |", "|---|---|"]
    for name, function in sorted(inspect.getmembers(api, inspect.isfunction)):
        signature = inspect.signature(function)
        bare = [one.replace(annotation=one.empty) for one in signature.parameters.values()]
        call = signature.replace(parameters=bare, return_annotation=signature.empty)
        notes = " ".join((function.__doc__ or "").split()).replace("|", "\\|")
        lines.append(f"| `{name}{call}` | {notes} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
