"""Measuring which profile a CPU backend is."""

from itertools import count, takewhile

from ggml_gpu.bridge.ggml.abi import Pointer, text_of
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.bridge.ggml.oracle import Oracle
from ggml_gpu.cases.catalog import recorded_digests
from ggml_gpu.cases.families.cpus import distinguishing
from ggml_gpu.core.compare import digest
from ggml_gpu.cpu.profile import PROFILES, Profile

# A build with one of these has kernels that no profile copies.
_FOREIGN_FEATURES = {"AMX_INT8", "KLEIDIAI", "ACCELERATE"}


def recognise(library: Library, registry: Pointer) -> Profile | None:
    """The features propose profiles. They do not show the compiler, its tuning or libm, so small ops must choose."""
    listed = library.extension(registry, "ggml_backend_get_features", "feature *(*)(void *)")(registry)
    features = {text_of(name) for name in takewhile(bool, (listed[index].name for index in count()))}
    fitting = [one for one in PROFILES.values() if one.recognisable and one.features <= features]
    if not fitting or features & _FOREIGN_FEATURES:
        return None
    most = max(len(one.features) for one in fitting)
    return next((one for one in fitting if len(one.features) == most and _gives_bits_of(one, library, registry)), None)


def _gives_bits_of(profile: Profile, library: Library, registry: Pointer) -> bool:
    for case in distinguishing(profile):
        with Oracle(library, registry, case.threads, case.repack) as oracle:
            if digest(oracle.read(case.graph(oracle))) != recorded_digests()[case.name]:
                return False
    return True
