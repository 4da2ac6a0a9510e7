"""Random graphs against the real ggml: through the Python API, and through the backend with and without a scheduler."""

import sys
from collections.abc import Iterator

from ggml_gpu.backend.registration import Options
from ggml_gpu.cases.cpus import on_cpu
from ggml_gpu.core.compare import compare
from ggml_gpu.hosts.llama.host import llama_backend
from tools.conformance.on_backend import OnBackend
from tools.conformance.random_graphs import random_case


def failures(seed: int, profile: str) -> Iterator[str]:
    case, backend = random_case(seed, profile), llama_backend(Options(profile))
    expected, got = on_cpu(case), {"the API": case.on_gpu(backend.executor)}
    for way, scheduled in (("the scheduler", True), ("a plain graph", False)):
        before = backend.tally.copy()
        with OnBackend(backend, case.threads, case.repack, scheduled) as engine:
            got[way] = engine.read(case.graph(engine))
        if (tally := backend.tally.since(before)).on_cpu or not tally.on_gpu:
            yield f"{case.name}, through {way}: {tally}"
    for way, values in got.items():
        if (found := compare(expected, values)).differing:
            yield f"{case.name}, through {way}: {found.differing:,} of {found.values:,} differ; {found.first}"


if __name__ == "__main__":  # PROFILE START STOP
    for number in range(int(sys.argv[2]), int(sys.argv[3])):
        for failure in failures(number, sys.argv[1]):
            print(failure, flush=True)
