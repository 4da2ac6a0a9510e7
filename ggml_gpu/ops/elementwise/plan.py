"""When an element-wise op is supported, and its dispatches."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ggml_gpu.core.dispatch import OUT, Dispatch, Plan, Views
from ggml_gpu.core.errors import require
from ggml_gpu.core.graph import Node
from ggml_gpu.core.integers import ceil_div
from ggml_gpu.core.types import F16, F32
from ggml_gpu.core.view import View
from ggml_gpu.ops.base import Op
from ggml_gpu.ops.elementwise.formulas import FORMULAS, Applying
from ggml_gpu.ops.split import ELEMENTS, fitting
from ggml_gpu.ops.target import Target

_FLOATS = ("f32", "f16", "bf16")
_INTEGERS = ("i8", "i16", "i32")  # which only div takes
_THREADS = 256
_QUAD = 16  # the bytes of the widest load
_WORTH_TWO_DISPATCHES = 1 << 16  # elements


@dataclass(frozen=True, kw_only=True)
class Elementwise(Applying):
    in_tail: bool
    width: int  # the elements that a thread takes
    one_b: bool  # whether they share one element of "b"
    unroll: bool


def operands(node: Node) -> dict[str, View]:
    """The views "a", and "b" if the op has two operands."""
    a, b = node.source(0), node.optional(1)
    kind = FORMULAS[node.op].kind
    if kind == "unary":
        return {"a": a}
    if kind == "gated" and b is None:
        half = a.ne[0] // 2
        first, second = a.slice(0, 0, half), a.slice(0, half, 2 * half)
        _, swapped = node.unpack("2i")
        return {"a": second, "b": first} if swapped else {"a": first, "b": second}
    return {"a": a, "b": node.source(1)}


def _check(node: Node, target: Target) -> None:
    formula, views, out = FORMULAS[node.op], operands(node), node.out
    a, b = views["a"], views.get("b", views["a"])
    if a.type.name in _FLOATS:
        widened = formula.kind == "binary" and b.type == F32 and out.type in (a.type, F32)
        require(widened or a.type == b.type == out.type, f"ggml has no such op on these types into {out.type.name}")
    else:
        require(node.op == "div" and a.type.name in _INTEGERS, f"the type must be one of {', '.join(_FLOATS)}")
        require(a.type == b.type == out.type, "integers must be of one type")
    # Only the operand that repeats may have any strides.
    for view in (a, out) if formula.kind == "binary" else (a, b, out):
        require(view.dense_rows or view.ne[0] == 1, "the elements of a row must be adjacent; use cont")
        require(not formula.even_rows or _has_even_rows(view), "the rows must be evenly spaced; use cont")


def _has_even_rows(view: View) -> bool:
    steps = {2: view.ne[1], 3: view.ne[1] * view.ne[2]}
    return all(view.ne[axis] == 1 or view.nb[axis] == rows * view.nb[1] for axis, rows in steps.items())


def _plan(node: Node, target: Target) -> Plan:
    whole = operands(node) | {"out": node.out}
    # A tail is a dispatch of its own, so that the usual kernel holds only one of the two exponentials.
    for part, in_tail in zip(_cut(whole, FORMULAS[node.op].tail(node, target)), (False, True), strict=True):
        for piece in fitting(part, ELEMENTS, target) if part["out"].elements else ():
            for views, width in _widest(_merged(piece)):
                yield from _dispatches(node, target, views, width, in_tail)


def _dispatches(node: Node, target: Target, views: Views, width: int, in_tail: bool) -> Plan:
    formula, count = FORMULAS[node.op], views["out"].elements
    if formula.gelu_table and node.out.type in (F32, F16) and count >= target.tuning.gelu_table_elements:
        table = View.packed(F16, [1 << 16], scratch="gelu table")
        filling = Applying("ops/gelu_table", stored_as=node.out.type.name)
        yield Dispatch(filling, table.elements // 2 // _THREADS, _THREADS, {"out": table}, OUT, reusable=True)
        views = {**views, "gelu_table": table}
    variant = Elementwise(
        "ops/elementwise",
        formula=formula if node.out.type.name in _FLOATS else replace(formula, name="div_integers"),
        stored_as=node.out.type.name,
        vector=formula.vector(target),
        libm=formula.libm(target, node.out.type),
        in_tail=in_tail,
        width=width,
        one_b=width > 1 and "b" in views and views["b"].nb[0] == 0,
        unroll=target.unroll,
    )
    params = {"count": count, **formula.params(node)}
    yield Dispatch(variant, ceil_div(count, width * _THREADS), _THREADS, views, OUT, params)


def _cut(views: Views, column: int) -> tuple[Views, Views]:
    """The columns before this one, and the rest. A shorter view stays whole."""
    length = views["out"].ne[0]

    def columns(start: int, stop: int) -> Views:
        return {name: v.slice(0, start, stop) if v.ne[0] == length else v for name, v in views.items()}

    return columns(0, column), columns(column, length)


def _merged(views: Views) -> Views:
    """The same elements on as few axes as can be, which spares the kernel divisions.

    Along an axis on which a view has one element, it gets the result's length and a stride of zero.
    """
    axes: list[dict[str, tuple[int, int]]] = []  # each view's length and stride
    for axis, length in enumerate(views["out"].ne):
        if length == 1:
            continue
        outer = {name: (length, 0) if v.ne[axis] == 1 else (v.ne[axis], v.nb[axis]) for name, v in views.items()}
        if axes and all(ne == axes[-1]["out"][0] and outer[name][1] == ne * nb for name, (ne, nb) in axes[-1].items()):
            axes[-1] = {name: (ne * outer[name][0], nb) for name, (ne, nb) in axes[-1].items()}
        else:
            axes.append(outer)
    axes += [dict.fromkeys(views, (1, 0))] * (4 - len(axes))
    return {
        name: replace(view, ne=tuple(axis[name][0] for axis in axes), nb=tuple(axis[name][1] for axis in axes))
        for name, view in views.items()
    }


def _widest(views: Views) -> Iterator[tuple[Views, int]]:
    """The views with the elements that a thread takes: 16 bytes of "a" where the layout allows, or else one."""
    width = _QUAD // views["a"].type.size
    out = views["out"]
    rest = out.ne[0] % width
    # The ragged end of one long row is cut off, unless that would cut a repeat of "b" short.
    if rest and out.elements == out.ne[0] >= _WORTH_TWO_DISPATCHES and all(v.ne == out.ne for v in views.values()):
        for part in _cut(views, out.ne[0] - rest):
            yield from _widest(part)
        return
    wide = [view for name, view in views.items() if name != "b" or view.nb[0]]
    aligned = all(at % _QUAD == 0 for view in wide for at in (view.offset, *view.nb[1:]))
    yield views, width if aligned and all(view.dense_rows and view.ne[0] % width == 0 for view in wide) else 1


Op(_check, _plan).register(*FORMULAS)
