"""Loading a GGUF file's tensors. The kernel reads them straight into memory that the GPU copies from."""

import os
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import BinaryIO

from ggml_gpu.bridge.gguf.header import Header, StoredTensor
from ggml_gpu.core.errors import FileError, OutOfMemoryError
from ggml_gpu.core.view import View
from ggml_gpu.runtime import transfer
from ggml_gpu.runtime.gpu import Gpu


def load_tensors(gpu: Gpu, header: Header, progress: Callable[[int, int], object] | None) -> dict[str, View]:
    """Each tensor as a weight, in a memory of its own."""
    path = header.paths[0]
    views = {name: View.packed(stored.type, stored.ne) for name, stored in header.tensors.items()}
    total, done = sum(stored.size for stored in header.tensors.values()), 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        if progress:
            progress(done, total)

    try:
        if total > gpu.memory_size:
            raise OutOfMemoryError
        for view in views.values():
            gpu.allocate(view.memory)
        for part, tensors in groupby(header.tensors.values(), lambda stored: stored.path):
            with part.open("rb", buffering=0) as file:
                uploads = (transfer.Upload(views[one.name].memory, partial(_read, file, one)) for one in tensors)
                transfer.stream(gpu, uploads, advance)
    except BaseException as error:
        # The traceback keeps its frames alive, and must not keep half a model with them.
        traceback.clear_frames(error.__traceback__)
        for view in views.values():
            gpu.free(view.memory)
        if isinstance(error, OutOfMemoryError):
            raise OutOfMemoryError(f"out of GPU memory: the tensors of {path} need {total:,} bytes") from None
        if isinstance(error, OSError):
            raise FileError(f"cannot read {path}: {error.strerror}") from None
        raise
    return {name: replace(view, weight=view) for name, view in views.items()}


def _read(file: BinaryIO, stored: StoredTensor, target: memoryview, position: int) -> None:
    if os.preadv(file.fileno(), [target], stored.offset + position) != len(target):
        raise FileError(f"{stored.path} was cut short in tensor {stored.name!r} while it was being loaded")
