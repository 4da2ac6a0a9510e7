"""Options that several commands take."""

from typing import Annotated

from typer import Option

Json = Annotated[bool, Option("--json", help="Print the report as JSON.")]
Adapter = Annotated[str | None, Option(help="An index, or part of a name, from `doctor`.")]
Profile = Annotated[str | None, Option(help="The CPU build to equal.")]
Threads = Annotated[int, Option(help="The number of CPU threads to play.")]
