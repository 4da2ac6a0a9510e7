"""What the GPU's device and the CPU's proxy share about the program that they serve."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ggml_gpu.backend.host import Admit, Host
from ggml_gpu.backend.loading import Loading
from ggml_gpu.backend.tally import Tally
from ggml_gpu.backend.threads import Pairing
from ggml_gpu.bridge.ggml.abi import Pointer
from ggml_gpu.bridge.ggml.callbacks import FATAL, fill
from ggml_gpu.core.errors import describe

log = logging.getLogger(__name__)

SUCCESS, FAILED = 0, -1  # of a graph


class Client:
    """With `threads`, that many are played whatever the program asks for. With `check`, the CPU repeats every node."""

    def __init__(self, host: Host, admit: Admit, threads: int | None, check: bool) -> None:
        self.host, self.threads, self.check, self.admit = host, threads, check, admit
        self.loading, self.pairing, self.tally = Loading(), Pairing(), Tally()
        self.on_error: Callable[[BaseException], object] = lambda error: log.error(
            "ggml-gpu: error: %s", describe(error)
        )
        self.on_graph: Callable[[], object] = lambda: None

    def fill(self, table: Pointer, failure: object = FATAL, **slots: Callable[..., Any]) -> Pointer:
        return fill(table, failure, lambda error: self.on_error(error), **slots)

    def count(self, graph: Tally) -> None:
        self.tally.count(graph)
        if graph.on_gpu or graph.on_host:  # a lookup waits for the graph that follows it
            self.on_graph()

    @contextmanager
    def reporting_to(self, listener: Callable[[BaseException], object]) -> Iterator[None]:
        """For a caller that will raise the failures itself."""
        previous, self.on_error = self.on_error, listener
        try:
            yield
        finally:
            self.on_error = previous
