"""Using the memory while a token's small kernels run: spare workgroups pull the next product's weights into the cache.

It reads the start of every row, as a product's workgroups all begin there. Nothing is written.
"""

from dataclasses import replace

from ggml_gpu.graph import Dispatch, ceil_div
from ggml_gpu.ops.base import Plan
from ggml_gpu.ops.matmul.blocks import STREAMED
from ggml_gpu.types import I32
from ggml_gpu.view import View

# About what an H100 reads in each kernel's time.
BUDGETS = {"norm": 8 << 20, "gate": 6 << 20, "attention": 18 << 20}
_SECTOR = 32  # bytes that one load brings in
_LOADS = 8  # to a thread; ahead.wgsl has the same


def with_lookahead(plan: Plan) -> Plan:
    dispatches = list(plan)
    for index, product in enumerate(dispatches):
        if index < 2 or product.shader not in STREAMED or not product.constants["lone"]:
            continue
        if kind := dispatches[index - 1].constants.get("feed"):
            dispatches[index - 1] = _reading_ahead(dispatches[index - 1], product, BUDGETS[str(kind)])
        elif dispatches[index - 2].shader == "ops/attention/rows_fast":
            dispatches[index - 2] = _reading_ahead(dispatches[index - 2], product, BUDGETS["attention"])
    return iter(dispatches)


def _reading_ahead(dispatch: Dispatch, product: Dispatch, budget: int) -> Dispatch:
    a, params = product.views["a"], product.params
    offset, rows, step = (
        int(params.get(name, own)) for name, own in (("offset0", 0), ("rows0", a.ne[1]), ("row_size", a.nb[1]))
    )
    sectors = min(budget // rows, a.type.row_size(a.ne[0])) // _SECTOR
    if not sectors or (a.offset | offset | step) % 4:
        return dispatch
    ahead = View(I32, (sectors, rows, 1, 1), (_SECTOR, step, 0, 0), a.memory, a.offset + offset)
    return replace(
        dispatch,
        groups=dispatch.groups + ceil_div(ahead.elements, _LOADS * dispatch.threads),
        views={**dispatch.views, "ahead": ahead},
        params={**dispatch.params, "working_groups": dispatch.groups},
    )
