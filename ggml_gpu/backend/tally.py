"""Who computed how many nodes, and telling the user of the CPU's share."""

import logging
from collections import Counter
from dataclasses import dataclass, field

log = logging.getLogger(__name__)


@dataclass
class Tally:
    """Nodes, by op."""

    on_gpu: Counter[str] = field(default_factory=Counter)
    on_host: Counter[str] = field(default_factory=Counter)  # the CPU's, but for the next
    lookups: int = 0  # of the input's embeddings, which llama.cpp keeps on the CPU whatever else it offloads

    def add(self, other: "Tally") -> None:
        if other.on_gpu:
            self.on_gpu.update(other.on_gpu)
        if other.on_host:
            self.on_host.update(other.on_host)
        self.lookups += other.lookups

    def count(self, graph: "Tally") -> None:
        """Adds a graph's, and tells the user if the CPU has not computed one of its ops before."""
        if graph.on_host and graph.on_host.keys() - self.on_host.keys():
            total = graph.on_host.total() + graph.on_gpu.total() + graph.lookups
            share = f"{graph.on_host.total():,} of a graph's {total:,} nodes"
            log.warning("ggml-gpu: the CPU computes %s: %s", share, _listed(graph.on_host))
        self.add(graph)

    def since(self, earlier: "Tally") -> "Tally":
        return Tally(self.on_gpu - earlier.on_gpu, self.on_host - earlier.on_host, self.lookups - earlier.lookups)

    def copy(self) -> "Tally":
        return self.since(Tally())

    @property
    def on_cpu(self) -> Counter[str]:
        return self.on_host + Counter(get_rows=self.lookups)

    def __bool__(self) -> bool:
        return bool(self.on_gpu or self.on_cpu)

    def __str__(self) -> str:
        parts = [_listed(self.on_host), f"get_rows {self.lookups:,} to look up the input" * bool(self.lookups)]
        cpu = f"{self.on_cpu.total():,}: {'; '.join(filter(None, parts))}" if self.on_cpu else "none"
        return f"the GPU computed {self.on_gpu.total():,} nodes, and the CPU {cpu}"


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{op} {count:,}" for op, count in sorted(counts.items()))
