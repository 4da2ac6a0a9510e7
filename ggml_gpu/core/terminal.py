"""Making text safe for a terminal: no string from a file or a user may act on it."""

import logging
import sys
import unicodedata


def escaped(text: str) -> str:
    """One line, in which every character can be seen."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def as_prose(text: str) -> str:
    """Keeps line breaks, tabs and the invisible characters that scripts and emoji need."""
    return "".join(
        escaped(char) if unicodedata.category(char) == "Cc" and char not in "\n\t" else char for char in text
    )


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(escaped(record.getMessage()), file=sys.stderr, flush=True)


def log_to_terminal() -> None:
    log = logging.getLogger("ggml_gpu")
    log.setLevel(logging.INFO)
    log.addHandler(_Handler())
