"""What the plug-in tells `exec`: a file with a line of JSON for each event, which outlives a crash."""

import json
import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

VARIABLE = "GGML_GPU_JOURNAL"


def note(**event: object) -> None:
    with Path(os.environ[VARIABLE]).open("a") as file:
        file.write(json.dumps(event) + "\n")


@dataclass
class Journal:
    loaded: bool = False
    profile: str | None = None
    computed: bool = False
    errors: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)
    # Nodes by op. They are counted only under `--check`.
    checked: Counter[str] = field(default_factory=Counter)
    on_host: Counter[str] = field(default_factory=Counter)

    @staticmethod
    def read(path: Path) -> "Journal":
        journal = Journal()
        with path.open() as file:
            for event in map(json.loads, file):
                journal.loaded = True
                journal.profile = event.get("profile", journal.profile)
                journal.computed |= "checked" in event
                journal.errors += event.get("errors", [])
                journal.differences += event.get("differences", [])
                journal.checked.update(event.get("checked", {}))
                journal.on_host.update(event.get("on_host", {}))
        return journal
