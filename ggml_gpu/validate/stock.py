"""Running a model on a stock CPU backend that gives it a profile's bits."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

from ggml_gpu.backend import cpus
from ggml_gpu.backend.tensors import is_work
from ggml_gpu.bridge.ggml.abi import Pointer
from ggml_gpu.bridge.ggml.callbacks import callback
from ggml_gpu.cases.cpus import Cpu, first_agreeing, local_cpus
from ggml_gpu.core.errors import UnsupportedError
from ggml_gpu.core.graph import Node
from ggml_gpu.cpu.profile import Profile, Setup
from ggml_gpu.hosts.llama import libllama
from ggml_gpu.hosts.llama.model import Context, Model, Settings
from ggml_gpu.validate.paths import node_of, way_of

# Enough columns for every path of a product, and a length on which no two of the compilers' tails agree.
_SAMPLE_TOKENS = 13


def stock_model(path: Path, profile: Profile, settings: Settings, repack: bool = True) -> Model:
    """The model on a CPU backend that agrees with the profile in every trait that it reaches with these settings.

    One is built if need be. Raises OracleError, which names the traits, if none agrees.
    """
    library, wanted = libllama.library(), Setup(profile, settings.threads, repack and profile.extra_buffers)
    nodes: list[Node] = []

    def differences(cpu: Cpu) -> list[str]:
        # A short prompt would not show where threads matter.
        if (lacking := cpu.lack_of_threads(wanted)) or cpu.plays(profile):
            return lacking
        if not nodes:  # any CPU shows the same graphs
            with Model(path, repack=False) as model:
                nodes.extend(_sample_nodes(model, settings, _SAMPLE_TOKENS))
        return cpu.disagreements(nodes, wanted)

    candidates = chain(cpus.shipped_cpus(library, profile), local_cpus(profile))
    return Model(path, repack=wanted.repack, cpu=first_agreeing(candidates, profile, differences).backend)


def stock_settings(profile: Profile, settings: Settings) -> Settings:
    """A stock CPU takes the paths of use_ref when it has one thread, and one token at a time."""
    return replace(settings, threads=1, ubatch=1) if profile.reference else settings


def require_stock_paths(model: Model, profile: Profile, settings: Settings) -> None:
    """Refuses what a stock CPU computes in another way than with use_ref, even one token at a time."""
    cannot = f"a stock CPU cannot give the bits of profile {profile.name}"
    if model.embeds or model.lib.llama_model_has_encoder(model.handle):
        raise UnsupportedError(f"{cannot} for an encoder, which reads its whole prompt at once; a GPU can")
    usual = profile.having(reference=False, tinyblas=True, tiled=True)
    for node in _sample_nodes(model, settings, 1):
        stock, wanted = (way_of(node, Setup(one, threads=1, repack=False)) for one in (usual, profile))
        if node.op == "mul_mat" and stock and wanted and stock.order != wanted.order:
            case = f"this model and a {settings.cache_type} cache"
            raise UnsupportedError(f"{cannot} with {case}, for which it takes {stock.text}; a GPU can")


def _sample_nodes(model: Model, settings: Settings, tokens: int) -> list[Node]:
    """One node of each shape in the graphs of a short prompt, and of a token after it."""
    nodes: dict[object, Node] = {}

    def look(tensor: Pointer, ask: bool, _: Pointer) -> bool:
        node = node_of(tensor)
        if is_work(node.op, tensor.flags, tensor.ne):
            views = (view and (view.type, view.ne, view.nb, bool(view.weight)) for view in (node.out, *node.sources))
            nodes.setdefault((node.op, node.params, *views), node)
        return False

    length = min(tokens, settings.ubatch)
    with Context(model, replace(settings, context=length + 1), callback("eval_callback", look)) as context:
        context.start([0] * length)
        if length > 1 and not model.embeds:
            context.decode([0])
    return list(nodes.values())
