"""Loading a GGUF file's tensors. The kernel reads them straight into memory that the GPU copies from."""

import os
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import BinaryIO

from ggml_gpu.api.executor import Executor
from ggml_gpu.bridge.gguf.header import StoredTensor, read_header
from ggml_gpu.bridge.gguf.metadata import Metadata
from ggml_gpu.core.errors import FileError, OutOfMemoryError
from ggml_gpu.core.tensor import Tensor
from ggml_gpu.core.view import View
from ggml_gpu.runtime import transfer


class Model(Mapping[str, Tensor]):
    """A file's tensors by name. Each frees its GPU memory when the last reference to it goes."""

    def __init__(self, tensors: dict[str, Tensor], metadata: Metadata) -> None:
        self._tensors = tensors
        self.metadata = metadata

    def __getitem__(self, name: str) -> Tensor:
        return self._tensors[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)

    def __repr__(self) -> str:
        return f"Model({len(self)} tensors)"


def load_gguf(device: Executor, path: str | os.PathLike[str], progress: Callable[[int, int], object] | None) -> Model:
    header = read_header(path)
    views = {name: View.packed(stored.type, stored.ne) for name, stored in header.tensors.items()}
    total, done = sum(stored.size for stored in header.tensors.values()), 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        if progress:
            progress(done, total)

    try:
        # A software driver is promised any amount of memory, and the process is killed when it is filled.
        if device.gpu.adapter.software and total > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
            raise OutOfMemoryError
        for view in views.values():
            device.gpu.allocate(view.memory)
        for part, tensors in groupby(header.tensors.values(), lambda stored: stored.path):
            with part.open("rb", buffering=0) as file:
                uploads = (transfer.Upload(views[one.name].memory, partial(_read, file, one)) for one in tensors)
                transfer.stream(device.gpu, uploads, advance)
    except BaseException as error:
        # The traceback keeps its frames alive, and must not keep half a model with them.
        traceback.clear_frames(error.__traceback__)
        for view in views.values():
            view.memory.buffers.clear()
        if isinstance(error, OutOfMemoryError):
            raise OutOfMemoryError(f"out of GPU memory: the tensors of {path} need {total:,} bytes") from None
        if isinstance(error, OSError):
            raise FileError(f"cannot read {path}: {error.strerror}") from None
        raise
    weights = {
        name: Tensor(device, replace(view, weight=view), len(header.tensors[name].ne)) for name, view in views.items()
    }
    return Model(weights, header.metadata)


def _read(file: BinaryIO, stored: StoredTensor, target: memoryview, position: int) -> None:
    if os.preadv(file.fileno(), [target], stored.offset + position) != len(target):
        raise FileError(f"{stored.path} was cut short in tensor {stored.name!r} while it was being loaded")
