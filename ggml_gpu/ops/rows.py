"""What the ops share that work along whole rows."""

from ggml_gpu.core.dispatch import OUT, Dispatch, Params, Variant, Views
from ggml_gpu.core.errors import require
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.view import View
from ggml_gpu.ops.split import footprint
from ggml_gpu.ops.target import Target

# The lengths that stay within the limit of an adapter that `limits_loops`.
SUMMED_TERMS = 1 << 19  # by a workgroup, through reduce/ordered_sum.wgsl
THREAD_STEPS = 60_000  # by one thread


def group_size(length: int) -> int:
    """The threads for a row. There are only two sizes, so that a row that grows is compiled twice at most."""
    return 64 if length <= 512 else 256


def group_per_row(variant: Variant, views: Views, params: Params) -> Dispatch:
    return Dispatch(variant, views["a"].rows, group_size(views["a"].ne[0]), views, OUT, params)


def thread_per_row(variant: Variant, views: Views, params: Params) -> Dispatch:
    rows = views["a"].rows
    return Dispatch(variant, ceil_div(rows, 32), 32, views, OUT, {**params, "rows": rows})


def require_short(length: int, limit: int, target: Target) -> None:
    short = length <= limit or not target.hardware.limits_loops
    require(short, f"a software adapter takes at most {limit:,} at a time")


def require_rows_fit(target: Target, *views: View) -> None:
    limit = target.hardware.binding_size
    fit = all(view.ne[0] * view.nb[0] <= limit for view in views)
    require(fit, f"a row is larger than this adapter's limit of {limit:,} bytes")


def require_whole(target: Target, *views: View) -> None:
    limit = target.hardware.binding_size
    for view in views:
        require(footprint(view) <= limit, f"{view} is larger than this adapter's limit of {limit:,} bytes")


def require_types(view: View, *names: str) -> None:
    require(view.type.name in names, f"the CPU takes {' or '.join(names)} here, not {view.type.name}")


def require_dense(*views: View) -> None:
    require(all(view.dense_rows or view.ne[0] == 1 for view in views), "the elements of a row must lie side by side")
