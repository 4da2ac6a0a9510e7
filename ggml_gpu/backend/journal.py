"""What the plug-in tells `exec`: a file for each process, which is rewritten at each event and outlives a crash."""

import json
import os
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from ggml_gpu.backend.tally import Tally

VARIABLE = "GGML_GPU_JOURNAL"  # names the folder


@dataclass
class Journal:
    profile: str | None = None  # if the plug-in has started
    refusals: list[str] = field(default_factory=list)  # why it has not, which the user is yet to be told
    errors: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)

    @staticmethod
    def read(folder: Path) -> "Journal":
        journal = Journal()
        for path in sorted(folder.glob("*.json")):
            kept, _ = json.JSONDecoder().raw_decode(path.read_text() or "{}")
            journal.profile = kept.get("profile") or journal.profile
            for name in ("refusals", "errors", "differences"):
                getattr(journal, name).extend(kept.get(name, []))
            if tally := kept.get("tally"):
                journal.tally.add(Tally(Counter(tally["on_gpu"]), Counter(tally["on_host"]), tally["lookups"]))
        return journal


class Writer:
    def __init__(self) -> None:
        self.journal = Journal()
        self._file, _ = tempfile.mkstemp(".json", dir=os.environ[VARIABLE])

    def write(self) -> None:
        """It follows every graph, and so is one call of the system."""
        os.pwrite(self._file, json.dumps(self.journal, default=vars).encode(), 0)
