"""Builds the real ggml for each profile that this CPU can run, and the parts of llama.cpp that the tests use."""

import logging

from ggml_gpu.bridge.ggml import builds
from ggml_gpu.bridge.ggml.oracle import oracle_for
from ggml_gpu.cpu.profile import PROFILES

LLAMA_CPP_TARGETS = ("llama", "llama-bench", "ggml-rpc-server", "test-backend-ops", "test-llama-archs", "llama-server")


def main() -> None:
    logging.basicConfig(format="%(message)s")
    builds.log.setLevel(logging.INFO)
    for profile in PROFILES:
        if builds.runs_here(profile):
            with oracle_for(profile):
                print(f"{profile}: the real ggml is ready")
        else:
            print(f"{profile}: this machine cannot run it, so its recorded digests stand in")
    builds.llama_cpp(*LLAMA_CPP_TARGETS)


if __name__ == "__main__":
    main()
