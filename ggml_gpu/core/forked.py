"""Running foreign code where its crash cannot take the program with it."""

import faulthandler
import gc
import os
import signal
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress

_PATIENCE = 300  # seconds


def in_a_fork(work: Callable[[Callable[[str], None]], object]) -> tuple[list[str], signal.Signals | None]:
    """Gives the lines that `work` passed to its argument, and the signal that ended it, if one did.

    A new process would not do: only a fork is sure to have the very libraries that this one has loaded.
    """
    reading, writing = os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # it uses no other thread's objects
        child = os.fork()
    if not child:
        try:
            _work_quietly(work, writing)
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, encoding="utf-8") as pipe:
        lines = pipe.read().splitlines()
    with suppress(ChildProcessError):  # the program may reap its children itself
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) < 0:
            return lines, signal.Signals(-status)
    return lines, None


def _work_quietly(work: Callable[[Callable[[str], None]], object], pipe: int) -> None:
    import resource  # which only POSIX has

    def tell(line: str) -> None:
        os.write(pipe, f"{line}\n".encode())

    gc.disable()  # or it might release the parent's GPU objects
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_PATIENCE)
    # OpenMP keeps a pool for each thread, and would wait for ever on one from before the fork.
    thread = threading.Thread(target=work, args=(tell,))
    thread.start()
    thread.join()
