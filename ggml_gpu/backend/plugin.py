"""What shim.c runs inside an unmodified program. Each function gives 0 to `result` if the program must stop."""

import functools
import json
import logging
import os
import pkgutil
import traceback
from collections.abc import Callable
from pathlib import Path

from ggml_gpu.backend import journal
from ggml_gpu.backend.check import DifferenceError
from ggml_gpu.backend.host import Host
from ggml_gpu.backend.registration import Options, announce, backend_for, clear_the_way
from ggml_gpu.backend.tables import NAME, NEEDS_THREADS, Backend
from ggml_gpu.bridge.ggml import oracle
from ggml_gpu.bridge.ggml.abi import address_of, ffi, file_holding
from ggml_gpu.bridge.ggml.library import VERSION, Library
from ggml_gpu.core.errors import ArgumentError, UnsupportedError, describe
from ggml_gpu.core.terminal import log_to_terminal

log = logging.getLogger(__name__)

OPTIONS, HOST = "GGML_GPU_OPTIONS", "GGML_GPU_HOST"
WHERE_TO_GET_ONE = (
    f"exec needs a program that links ggml {VERSION} as a shared library. pip install 'ggml-gpu[llama]' gives one for "
    "Python, and the source of that llama-cpp-python has a llama.cpp whose default build works, in vendor/llama.cpp"
)
_GO_ON = 1
_KEPT_MESSAGES = 1000  # a server may fail for weeks

_started: list[Backend] = []
_writer = functools.cache(journal.Writer)


def _entrance(function: Callable[[Path], int]) -> Callable[[int, int], None]:
    def entered(code: int, result: int) -> None:
        """`code` is an address in the program's ggml."""
        try:
            ffi.cast("uintptr_t *", result)[0] = function(file_holding(ffi.cast("void *", code)) or Path())
        except Exception as error:  # `exec` says it, as llama_cpp may have closed this process's stderr
            _writer().journal.refusals.append(describe(error))
            _writer().write()

    return entered


def built_in(path: Path) -> UnsupportedError:
    return UnsupportedError(f"{path} has a copy of ggml built into it, which no backend can join. {WHERE_TO_GET_ONE}")


def _library(path: Path) -> Library:
    try:
        return Library(path)
    except OSError:  # it is the program itself
        raise built_in(path) from None
    except UnsupportedError as error:
        raise UnsupportedError(f"{error}. {WHERE_TO_GET_ONE}") from None


@_entrance
def start(path: Path) -> int:
    """Gives the registry. It is called whenever ggml loads its backends, which may put others on its list again."""
    library = _library(path)
    if not _started:
        _started.append(_backend(library))
    clear_the_way(library, _started[0])
    return address_of(_started[0].registry)


@_entrance
def examine(path: Path) -> int:
    """For a ggml that the program was linked to."""
    _library(path)
    return _GO_ON


@_entrance
def refuse_built_in(path: Path) -> int:
    raise built_in(path)


@_entrance
def refuse_computing(path: Path) -> int:
    if any(frame.f_globals.get("__name__") == oracle.__name__ for frame, _ in traceback.walk_stack(None)):
        return _GO_ON  # the program is using ggml_gpu to ask the real CPU
    _library(path)
    raise UnsupportedError(
        f"the program computes with {path}, ggml {VERSION}, but never asks it for its devices, so it would not use the "
        "GPU. Have it call ggml_backend_load_all, and then ggml_backend_init_best"
    )


def backend_of_exec(library: Library, options: Options) -> Backend | None:
    """For a Python program that registers a backend itself, and yet runs under `exec`."""
    if OPTIONS not in os.environ:
        return None
    if options not in (Options(), _options()):
        raise ArgumentError("register and exec were given different settings; leave one of them out")
    library.declared.ggml_backend_load(os.environb[b"GGML_BACKEND_PATH"])
    return _started[0]


def _options() -> Options:
    return Options(**json.loads(os.environ[OPTIONS]))


def _backend(library: Library) -> Backend:
    log_to_terminal()
    host: Host = pkgutil.resolve_name(os.environ[HOST])
    backend = backend_for(library, host, _options())
    if backend.lacks_remote_threads and host.is_server():
        raise ArgumentError(NEEDS_THREADS)
    announce(backend)
    writer = _writer()
    writer.journal.profile, writer.journal.tally = backend.profile, backend.tally
    writer.write()
    backend.client.on_error, backend.client.on_graph = _report, writer.write
    return backend


def _report(error: BaseException) -> None:
    is_difference, kept = isinstance(error, DifferenceError), _writer().journal
    log.error("%s: %s: %s", NAME, "difference" if is_difference else "error", describe(error))
    listed = kept.differences if is_difference else kept.errors
    if len(listed) < _KEPT_MESSAGES:
        listed.append(describe(error))
        _writer().write()
