"""What `load_gguf` gives."""

from collections.abc import Iterator, Mapping

from ggml_gpu.bridge.gguf.metadata import Metadata
from ggml_gpu.core.tensor import Tensor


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
