"""Builds each variant of the real ggml that this CPU can run, and the parts of llama.cpp that the tests use."""

from ggml_gpu.bridge.ggml import builds
from ggml_gpu.cases.cpus import native_cpu, stock_cpu
from ggml_gpu.core.terminal import log_to_terminal

LLAMA_CPP_TARGETS = (
    *("llama", "llama-bench", "llama-server", "llama-imatrix", "llama-perplexity", "ggml-rpc-server"),
    *("test-backend-ops", "test-llama-archs"),
)


def main() -> None:
    log_to_terminal()
    print(f"llama-cpp-python's own ggml has profile {native_cpu().profile.name}")
    for variant in builds.VARIANTS:
        if builds.runs_here(variant):
            cpu = stock_cpu(variant)
            print(f"{variant}: built here, it has profile {cpu.profile.name}")
        else:
            print(f"{variant}: this machine cannot run it, so its recorded digests stand in")
    builds.ggml_2023()
    builds.llama_cpp(*LLAMA_CPP_TARGETS)


if __name__ == "__main__":
    main()
