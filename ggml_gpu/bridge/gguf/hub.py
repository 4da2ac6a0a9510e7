"""Finding a model: a path, or OWNER/REPOSITORY/FILE.gguf on Hugging Face."""

import re
from pathlib import Path

from ggml_gpu.bridge.gguf.header import part_names
from ggml_gpu.core.errors import FileError

_ON_HUB = re.compile(r"(hf://|hf:)?(\w[\w.-]*/\w[\w.-]*)[/:](.+\.gguf)", re.IGNORECASE)


def model_file(name: str) -> Path:
    """Downloads it if it must, with all its parts. A mistyped file in a folder that exists is not looked for."""
    path, wanted = Path(name), _ON_HUB.fullmatch(name)
    if not wanted or (not wanted[1] and Path(path.parts[0]).exists()):
        return path
    from huggingface_hub import hf_hub_download  # which is slow to import

    try:
        files = [hf_hub_download(wanted[2], part) for part in part_names(wanted[3])]
    except Exception as error:  # the hub's errors and its HTTP client's have no common base
        cause = str(error).strip().partition("\n")[0]
        raise FileError(f"{name} is not a file here, and cannot be downloaded from Hugging Face: {cause}") from None
    return Path(files[0])
