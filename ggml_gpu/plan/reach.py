"""Which of a profile's traits a node reaches: those that change its plan. So no list of them can go out of date."""

from collections.abc import Iterable
from dataclasses import replace

from ggml_gpu.core.graph import Graph, Node
from ggml_gpu.core.hardware import Hardware
from ggml_gpu.cpu.profile import Profile, Setup
from ggml_gpu.cpu.traits import TRAITS
from ggml_gpu.ops.base import refusal
from ggml_gpu.ops.target import Target
from ggml_gpu.ops.tuning import HOPPER
from ggml_gpu.plan.lower import dispatches_of, lower

# The answer must not depend on the adapter, nor need one.
_ROOMY = Hardware("", "DiscreteGPU", 1 << 40, 1 << 16, limits_loops=False, fast_floats=True)


def _plan(node: Node, cpu: Setup, profile: Profile) -> object:
    """None if it is refused."""
    target = Target(profile, cpu.threads, cpu.repack, _ROOMY, HOPPER, fuse=False, numa=cpu.numa, withheld=cpu.withheld)
    if refusal(node, target):
        return None
    dispatches = dispatches_of(lower(Graph([node]), target))
    return [(one.variant, one.groups, one.views, repr(one.params)) for one in dispatches]  # a param may be NaN


def is_refused(nodes: Iterable[Node], cpu: Setup) -> bool:
    return any(_plan(node, cpu, cpu.profile) is None for node in nodes)


def reached_traits(nodes: list[Node], cpu: Setup) -> list[str]:
    """Any profile that agrees with the CPU's on these gives the nodes the same bits."""

    def plans(profile: Profile) -> list[object]:
        return [_plan(node, cpu, profile) for node in nodes]

    # Two paths may have one order, and then each hides the other. So the changes that did nothing are also piled up.
    own, piled, reached = plans(cpu.profile), cpu.profile, []
    for name, trait in TRAITS.items():
        others = [{name: value} for value in trait.values if value != getattr(cpu.profile, name)]
        if all(plans(base.having(**other)) == own for other in others for base in {cpu.profile, piled}):
            piled = piled.having(**others[0])
        else:
            reached.append(name)
    return reached


def disagreements(nodes: Iterable[Node], wanted: Setup, actual: Profile) -> list[str]:
    """Why a build with the `actual` profile may give the nodes other bits, in words. Empty if it gives the same."""
    profile, found = wanted.profile, set()
    for node in nodes if actual != profile else ():
        if node.op in actual.foreign | profile.foreign:
            found.add(f"{node.op}, which no trait describes")
            continue
        own = _plan(node, wanted, profile)
        if own is None or own != _plan(node, wanted, actual):
            unlike = profile.unlike(actual)
            alone = [name for name in unlike if _plan(node, wanted, _with_trait(profile, name, actual)) != own]
            found |= {
                f"{TRAITS[name].about} ({actual.word(name)}, not {profile.word(name)})" for name in alone or unlike
            }
    return sorted(found)


def feels_threads(nodes: Iterable[Node], wanted: Setup, threads: int) -> bool:
    """Whether the nodes may get other bits if the CPU gets this many of the threads that it asks for."""
    other = replace(wanted, threads=threads, withheld=wanted.asked_threads - threads)
    return other != wanted and any(_plan(n, wanted, wanted.profile) != _plan(n, other, wanted.profile) for n in nodes)


def _with_trait(profile: Profile, name: str, source: Profile) -> Profile:
    return profile.having(**{name: getattr(source, name)})
