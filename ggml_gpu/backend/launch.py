"""Starting an unmodified program with the plug-in, and learning what became of it."""

import ctypes
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ggml_gpu.backend import journal, plugin
from ggml_gpu.backend.registration import Options
from ggml_gpu.core.cache import cache_folder
from ggml_gpu.core.errors import ArgumentError, UnsupportedError

_SHIM = Path(__file__).with_name("shim.c")
_PASSED_ON = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
_PR_SET_PDEATHSIG = 1


def launch(command: Sequence[str], host: str, options: Options) -> tuple[int, journal.Journal]:
    """Waits for the program. `host` names its Host, as module:name. Its status is negative if a signal ended it."""
    if sys.platform != "linux":
        raise UnsupportedError("exec works on Linux only")
    if not shutil.which(command[0]):
        raise ArgumentError(f"there is no program {command[0]!r}")
    with tempfile.NamedTemporaryFile(prefix="ggml-gpu-") as record:
        status = _supervise(
            command,
            {
                "GGML_BACKEND_PATH": str(_shim()),
                "GGML_GPU_LIBPYTHON": str(libpython()),
                "GGML_GPU_PYTHON": sys.executable,
                "GGML_GPU_PACKAGES": str(Path(__file__).parents[2]),
                plugin.OPTIONS: json.dumps(asdict(options)),
                plugin.HOST: host,
                journal.VARIABLE: record.name,
            },
        )
        return status, journal.Journal.read(Path(record.name))


def _supervise(command: Sequence[str], settings: dict[str, str]) -> int:
    """The program gets each signal once, and does not outlive this process."""
    program: subprocess.Popen[bytes] | None = None
    prctl = ctypes.CDLL(None).prctl

    def pass_on(number: int, _: object) -> None:
        if program and not (number in (signal.SIGINT, signal.SIGQUIT) and _in_foreground()):
            program.send_signal(number)

    previous = {number: signal.signal(number, pass_on) for number in _PASSED_ON}
    try:
        program = subprocess.Popen(
            command, env=os.environ | settings, preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
        )
        return program.wait()
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _in_foreground() -> bool:
    """Whether a terminal sends its keys' signals to this process group, and so to the program too."""
    fields = Path("/proc/self/stat").read_text().rpartition(")")[2].split()
    return fields[2] == fields[5]


def libpython() -> Path:
    """conda's Python names a static library in its configuration, and uv's may name the folder it was built in."""
    name = f"libpython{sysconfig.get_config_var('LDVERSION')}.so*"
    for folder in (Path(sysconfig.get_config_var("LIBDIR")), Path(sys.base_prefix, "lib")):
        if found := [path for path in sorted(folder.glob(name)) if path.exists()]:
            return found[-1]
    version = sysconfig.get_python_version()
    raise UnsupportedError(f"exec needs Python's shared library; on Debian: apt-get install libpython{version}")


def _shim() -> Path:
    path = cache_folder("plugin") / f"libggml-gpu-{hashlib.sha256(_SHIM.read_bytes()).hexdigest()[:16]}.so"
    if not path.exists():
        if not shutil.which("cc"):
            raise UnsupportedError("exec needs a C compiler, once, to build its plug-in")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            built = Path(folder, path.name)
            compiler = subprocess.run(
                ["cc", "-shared", "-fPIC", _SHIM, "-o", built, "-ldl"], capture_output=True, text=True
            )
            if compiler.returncode:
                raise UnsupportedError(f"cannot build the plug-in: {compiler.stderr.strip()}")
            built.replace(path)
    return path
