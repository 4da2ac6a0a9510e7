"""docs/supported.md, from the results of the suites."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ggml_gpu.cpu.profile import AVX2
from ggml_gpu.cpu.quants import WEIGHT_TYPES
from ggml_gpu.ops.copy import FROM_FLOAT
from tools.conformance import architectures, operations


def page(
    where: str,
    cases: Sequence[operations.Listed],
    checked: Sequence[operations.Result],
    models: Mapping[str, architectures.Result],
) -> str:
    total, claimed = Counter(case.op for case in cases), Counter(case.op for case in cases if case.claimed)
    run, equal = Counter[str](), Counter[str]()
    for result in checked:
        run.update(result.cases)
        if not result.failed:
            equal.update(result.cases)
    whole = sorted(name for name, result in models.items() if result.on_gpu and not result.differing)
    others = {name: result for name, result in sorted(models.items()) if name not in whole}
    lines = [
        "# Supported ops, types and architectures",
        "",
        f"`make deep` wrote this page from llama.cpp's own test suites, run on {where}.",
        "",
        "## Ops",
        "",
        f"The CPU supports {total.total():,} cases of `test-backend-ops`. The GPU claims {claimed.total():,}, "
        f"of {len(claimed)} kinds. Of those, {run.total():,} were run under `exec --check`, and {equal.total():,} have "
        "the CPU's bits in every node. A name that is not one of ggml's ops is a graph of several.",
        "",
        "| Op | Cases | Claimed | Run | Equal |",
        "|---|--:|--:|--:|--:|",
        *(f"| {op} | {total[op]:,} | {claimed[op]:,} | {run[op]:,} | {equal[op]:,} |" for op in sorted(claimed)),
        "",
        f"Not implemented: {', '.join(sorted(total.keys() - claimed.keys()))}.",
        "",
        "## Types",
        "",
        "| Use | Types |",
        "|---|---|",
        f"| Weights, and tables of `get_rows` | {', '.join([*AVX2.dot, *WEIGHT_TYPES]).upper()} |",
        f"| Targets of `cpy` and `set_rows` | {', '.join(FROM_FLOAT).upper()} |",
        "",
        "## Architectures",
        "",
        f"Of {len(models)} models that `test-llama-archs` writes, "
        f"{sum(bool(result.differing) for result in models.values())} have a logit that differs from a stock CPU run. "
        f"These {len(whole)} run with only the input lookup on the CPU:",
        "",
        ", ".join(whole) + ".",
    ]
    if others:
        lines += ["", "| Other model | Logits that differ | Nodes on the CPU |", "|---|--:|---|"]
        for name, found in others.items():
            nodes = ", ".join(f"{count} {op.upper()}" for op, count in sorted(found.off_gpu.items()))
            lines.append(f"| {name} | {'did not run' if found.error else found.differing} | {nodes} |")
    return "\n".join(lines) + "\n"
