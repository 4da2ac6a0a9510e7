"""Installs the [llama] extra into this Python, which compiles llama.cpp, and shows how far that has come."""

import os
import sys
from pathlib import Path

from ggml_gpu.core.progress import run_followed
from ggml_gpu.core.terminal import log_to_terminal


def main() -> None:
    log_to_terminal()
    here, record = Path(__file__).absolute(), Path(sys.prefix, "install-llama.log")
    # Its other parts are for vision models. The user's own options come last, and so win.
    options = f'-DLLAVA_BUILD=OFF "-DCMAKE_PROJECT_llama.cpp_INCLUDE={here.with_suffix(".cmake")}"'
    environment = os.environ | {"CMAKE_ARGS": f"{options} {os.environ.get('CMAKE_ARGS', '')}"}
    command = [sys.executable, "-m", "uv", "pip", "install", "--verbose", "--editable", f"{here.parents[1]}[llama]"]
    if run_followed(command, environment, record, "Installing llama-cpp-python, which is compiled once"):
        sys.exit(f"that failed; see {record}")


if __name__ == "__main__":
    main()
