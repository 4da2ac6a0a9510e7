"""Showing how far a build has come, from the log that it writes."""

import logging
import re
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

log = logging.getLogger(__name__)

MOMENT = 0.5  # seconds between two looks
_STEP = re.compile(r"\[ *(\d+)(?:%|/(\d+))\]")  # as make and ninja print them
_PERCENT_TO_A_LINE = 10


def run_followed(command: Sequence[str | Path], environment: Mapping[str, str], record: Path, doing: str) -> int:
    """Runs a build with its output in `record`, and gives its exit status."""
    with record.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file, env=environment) as process:

        def has_ended() -> bool:
            with suppress(subprocess.TimeoutExpired):
                process.wait(MOMENT)
            return process.returncode is not None

        follow(record, doing, has_ended)
    return process.returncode


def follow(record: Path, doing: str, has_ended: Callable[[], bool]) -> None:
    """Shows a bar on a terminal, and elsewhere logs a line now and then. `has_ended` should wait a MOMENT."""
    # Few programs ever build, and these would add a twentieth of a second to every start.
    from rich.console import Console
    from rich.progress import Progress

    console, logged = Console(stderr=True), 0
    log.info("%s", doing)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("", total=100)
        while not has_ended():
            percent = _percent(record)
            progress.update(task, completed=percent)
            if not console.is_terminal and percent // _PERCENT_TO_A_LINE > logged:
                logged = percent // _PERCENT_TO_A_LINE
                log.info("  %d%%", percent)


def _percent(record: Path) -> int:
    with suppress(OSError, IndexError):  # nothing has been compiled yet
        done, total = _STEP.findall(record.read_text(errors="replace"))[-1]
        return 100 * int(done) // max(int(total or 100), 1)
    return 0
