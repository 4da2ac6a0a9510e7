"""The threads that the GPU plays: those that the program's CPU really gets."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ggml_gpu.bridge.ggml.backend import CpuBackend

DEFAULT_THREADS = 4  # ggml's


class Threads(NamedTuple):
    working: int
    withheld: int = 0  # asked for, and not granted


@dataclass(eq=False)
class Stream:
    """One of a program's instances of a backend."""

    granted: Callable[[], int] | None  # counts a CPU's threads, for as long as it lives. A GPU's has none
    asked: int | None = None  # threads, if the program has said
    partner: "Stream | None" = None  # the CPU's that was made for the same work

    def threads(self, cpu: CpuBackend) -> Threads:
        """llama.cpp tells every backend how many it wants, and libmtmd only the CPU."""
        if self.partner and self.partner.granted and self.asked in (None, self.partner.asked):
            return self.partner.threads(cpu)
        asked = DEFAULT_THREADS if self.asked is None else self.asked
        granted = self.granted() if self.granted else cpu.granted_threads(asked)
        return Threads(granted, max(asked - granted, 0))


class Pairing(threading.local):
    """A program makes a GPU's stream and the CPU's one after the other, in either order."""

    def __init__(self) -> None:
        self._single: Stream | None = None

    def add(self, stream: Stream) -> Stream:
        single, self._single = self._single, stream
        if single and bool(single.granted) != bool(stream.granted):
            gpu, cpu = (single, stream) if stream.granted else (stream, single)
            gpu.partner, self._single = cpu, None
        return stream

    def close(self, stream: Stream) -> None:
        """It is at work or freed, and so will get no partner."""
        if self._single is stream:
            self._single = None
