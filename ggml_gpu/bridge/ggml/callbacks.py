"""Python functions that C calls. No exception can cross into C, so each says what its failure means."""

import _thread
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from ggml_gpu.bridge.ggml.abi import ffi
from ggml_gpu.core.errors import describe

log = logging.getLogger(__name__)

FATAL = object()  # for a call that has no way to fail, and whose caller would go on with wrong numbers
# ggml may call these while Python shuts down, so they are never freed.
_immortal: list[Any] = []
_entries: set[CodeType] = set()  # of the functions that C calls


def immortal(value: Any) -> Any:
    _immortal.append(value)
    return value


def callback(
    signature: Any,
    function: Callable[..., Any],
    failure: Any = FATAL,
    report: Callable[[BaseException], object] = lambda error: None,
) -> Any:
    """A C function that reports an exception and returns `failure`."""

    def guarded(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except BaseException as error:
            report(error)
            return failure

    entry = function if failure is FATAL else guarded
    _entries.add(entry.__code__)
    # Left to itself, cffi would return zero after an exception, which ggml takes for success.
    return immortal(ffi.callback(signature, entry, onerror=_fatal))


def fill(
    table: Any,
    failure: Any = FATAL,
    report: Callable[[BaseException], object] = lambda error: None,
    **slots: Callable[..., Any],
) -> Any:
    """Puts callbacks in the slots of one of ggml's tables."""
    for slot, function in slots.items():
        setattr(table, slot, callback(ffi.typeof(getattr(table, slot)), function, failure, report))
    return table


def new_table(kind: str, like: Any = None) -> Any:
    """An empty one, or a copy."""
    return immortal(ffi.new(f"{kind} *", ffi.cast(f"{kind} *", like)[0] if like else None))


def _fatal(kind: object, error: BaseException, traceback: object) -> None:
    try:
        log.error("ggml-gpu: error: %s", describe(error))
        sys.stdout.flush()
    finally:
        os._exit(2)


class _InterruptLater:
    __del__ = staticmethod(_thread.interrupt_main)  # no Python runs after it, so the signal finds the caller


def defer_interrupts() -> None:
    """Makes Ctrl-C wait until the program is back from ggml, as it does when no Python runs inside."""
    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous) or previous in _immortal:
        return

    def handler(number: int, frame: FrameType | None) -> Any:
        caller = frame
        while caller and caller.f_code not in _entries:
            caller = caller.f_back
        if not caller:
            return previous(number, frame)
        caller.f_locals.setdefault("interrupt", _InterruptLater())  # freed when the callback returns

    signal.signal(signal.SIGINT, immortal(handler))
