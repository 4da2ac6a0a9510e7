"""What shim.c runs inside an unmodified program."""

import json
import logging
import os
from typing import Any

from ggml_gpu.backend import graphs, journal
from ggml_gpu.backend.device import NAME, Backend
from ggml_gpu.backend.registration import Options, announce, backend_for, remove_rivals
from ggml_gpu.backend.runner import DifferenceError
from ggml_gpu.bridge.ggml.abi import ffi, file_holding
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.core.errors import UnsupportedError, describe
from ggml_gpu.core.terminal import log_to_terminal

log = logging.getLogger(__name__)

OPTIONS = "GGML_GPU_OPTIONS"


def start(caller: int, result: int) -> None:
    """`caller` is an address in the ggml that loads the plug-in. The registry goes to `result`, unless this fails."""
    log_to_terminal()
    try:
        options = Options(**json.loads(os.environ[OPTIONS]))
        path = file_holding(ffi.cast("void *", caller))
        if not path:
            raise UnsupportedError("the plug-in was not loaded by ggml")
        library = Library(path)
        backend = backend_for(library, options)
        remove_rivals(library)
        announce(backend)
        backend.on_error, backend.on_graph = _report, _Watcher(backend, options)
        journal.note(profile=backend.profile)
        ffi.cast("void **", result)[0] = backend.registry
    except Exception as error:
        _report(error)


def _report(error: BaseException) -> None:
    kind = "difference" if isinstance(error, DifferenceError) else "error"
    log.error("%s: %s: %s", NAME, kind, describe(error))
    journal.note(**{f"{kind}s": [describe(error)]})


class _Watcher:
    def __init__(self, backend: Backend, options: Options) -> None:
        self._runner, self._options, self._first = backend.runner, options, True

    def __call__(self, cgraph: Any, threads: int) -> None:
        if self._first and graphs.is_remote(cgraph) and not self._options.threads:
            log.warning("%s: playing %d threads; RPC does not carry the client's, so give --threads", NAME, threads)
        if self._options.check:
            journal.note(checked=self._runner.on_gpu, on_host=self._runner.on_host)
            self._runner.on_gpu.clear()
            self._runner.on_host.clear()
        elif self._first:
            journal.note(checked={})
        self._first = False
