"""The folder for what can be made again: builds of the real ggml, and adapters' check results."""

import os
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path:
    return Path(os.environ.get("GGML_GPU_CACHE") or platformdirs.user_cache_dir("ggml-gpu")).absolute() / name
