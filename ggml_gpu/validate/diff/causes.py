"""Why a node whose inputs are equal gives two results."""

from ggml_gpu.cpu.profile import Setup, profile_named
from ggml_gpu.plan.reach import disagreements
from ggml_gpu.validate.diff.watch import Seen
from ggml_gpu.validate.paths import Way, way_of
from ggml_gpu.validate.sides import GPU, Side

_FLASH = "only {} uses flash attention; the other multiplies, takes a softmax and multiplies again"


def cause_of(sides: dict[str, Side], nodes: dict[str, Seen], token: int, flash: list[str]) -> str:
    """`flash` lists the sides that have used flash attention up to this node."""
    a, b = nodes["A"].node, nodes["B"].node
    if len(flash) == 1 and "flash_attn_ext" in (a.op, b.op):
        return _FLASH.format(*flash)
    if a.op != b.op:
        return f"the graphs differ: A computes this by {a.op}, and B by {b.op}"
    if a.out.type != b.out.type:
        rotated = " (llama.cpp may also rotate what it quantizes)" * (a.out.type.block != b.out.type.block)
        return f"A stores these values as {a.out.type.name}, and B as {b.out.type.name}{rotated}"
    if unknown := [label for label, side in sides.items() if not side.options.profile]:
        where = " and ".join(f"{label} (in {nodes[label].buffer} memory)" for label in unknown)
        return f"no profile describes how {where} computes {a.op}; --isolate shows whether its error stands out"

    first, second = (_way(sides[label], nodes[label], token) for label in "AB")
    profiles = [side.options.profile for side in sides.values()]
    if first and second and first.order != second.order and first.text != second.text:
        return "; ".join(filter(None, [first.rule or second.rule, f"A takes {first.text}", f"B takes {second.text}"]))
    if len(flash) == 1:  # in some graphs, the attentions' results have no node in common
        return _FLASH.format(*flash)
    if traits := disagreements([a], _setup(sides["A"]), _setup(sides["B"]).profile):
        return f"profiles {profiles[0]} and {profiles[1]} compute {a.op} differently: B differs in {'; '.join(traits)}"
    if left := [label for label, side in sides.items() if side.layers >= 0 and nodes[label].buffer.startswith("CPU")]:
        return f"{left[0]} leaves this layer to the CPU, which need not give the bits of profile {profiles[0]}"
    if [source and source.type for source in a.sources] != [source and source.type for source in b.sources]:
        return "the operands have different types"
    if [source and source.ne for source in a.sources] != [source and source.ne for source in b.sources]:
        return (
            f"the operands have different shapes, on which the order of {a.op}, or the meaning of this node, may depend"
        )
    devices = {side.device for side in sides.values()}
    if len({(side.settings.threads, side.options.repack) for side in sides.values()}) > 1 and len(devices) == 1:
        return f"the sides differ in threads or repack, though no path of {a.op} is known to depend on that here"
    suspect = "a kernel of ggml-gpu or the adapter" if GPU in devices else "this machine"
    return f"none is known: both sides should take the same path, so suspect a fault in {suspect}"


def _setup(side: Side) -> Setup:
    assert side.options.profile
    return Setup(profile_named(side.options.profile), side.settings.threads, side.options.repack)


def _way(side: Side, seen: Seen, token: int) -> Way | None:
    column = (token - seen.tokens.start) * seen.ne[1] // len(seen.tokens) if seen.axis == 1 else 0
    return way_of(seen.node, _setup(side), column)
