"""What shim.c runs inside an unmodified program."""

import json
import logging
import os
import pkgutil

from ggml_gpu.backend import journal
from ggml_gpu.backend.check import DifferenceError
from ggml_gpu.backend.host import Host
from ggml_gpu.backend.registration import Options, announce, backend_for, remove_other_devices
from ggml_gpu.backend.tables import NAME, Backend
from ggml_gpu.bridge.ggml.abi import Pointer, ffi, file_holding
from ggml_gpu.bridge.ggml.library import Library
from ggml_gpu.core.errors import UnsupportedError, describe
from ggml_gpu.core.terminal import log_to_terminal

log = logging.getLogger(__name__)

OPTIONS, HOST = "GGML_GPU_OPTIONS", "GGML_GPU_HOST"


def start(caller: int, result: int) -> None:
    """`caller` is an address in the ggml that loads the plug-in. The registry goes to `result`, unless this fails."""
    log_to_terminal()
    try:
        options = Options(**json.loads(os.environ[OPTIONS]))
        host: Host = pkgutil.resolve_name(os.environ[HOST])
        path = file_holding(ffi.cast("void *", caller))
        if not path:
            raise UnsupportedError("the plug-in was not loaded by ggml")
        library = Library(path)
        backend = backend_for(library, host, options)
        remove_other_devices(library, host)
        announce(backend)
        backend.on_error, backend.on_graph = _report, _Watcher(backend, host, options)
        journal.note(profile=backend.profile)
        ffi.cast("void **", result)[0] = backend.registry
    except Exception as error:
        _report(error)


def _report(error: BaseException) -> None:
    kind = "difference" if isinstance(error, DifferenceError) else "error"
    log.error("%s: %s: %s", NAME, kind, describe(error))
    journal.note(**{f"{kind}s": [describe(error)]})


class _Watcher:
    def __init__(self, backend: Backend, host: Host, options: Options) -> None:
        self._backend, self._host, self._options, self._first = backend, host, options, True

    def __call__(self, cgraph: Pointer, threads: int) -> None:
        if self._first and self._host.is_remote(cgraph) and not self._options.threads:
            log.warning("%s: playing %d threads; the client's are not sent, so give --threads", NAME, threads)
        if self._options.check:
            journal.note(checked=self._backend.on_gpu, on_host=self._backend.on_host)
            self._backend.on_gpu.clear()
            self._backend.on_host.clear()
        elif self._first:
            journal.note(checked={})
        self._first = False
