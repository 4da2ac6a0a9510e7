"""Starting an unmodified program with the plug-in, and learning what became of it."""

import ctypes
import hashlib
import json
import os
import shutil
import signal
import site
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from mmap import ACCESS_READ, mmap
from pathlib import Path

from ggml_gpu.backend import journal, plugin
from ggml_gpu.backend.registration import Options
from ggml_gpu.core.cache import cache_folder
from ggml_gpu.core.errors import ArgumentError, UnsupportedError

_SHIM = Path(__file__).with_name("shim.c")
_MARK = "not enough space in the context's memory pool"  # which every ggml since 2022 can say
_PASSED_ON = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
_PR_SET_PDEATHSIG = 1


def launch(command: Sequence[str], host: str, options: Options) -> tuple[int, journal.Journal]:
    """Waits for the program. `host` names its Host, as module:name. Its status is negative if a signal ended it."""
    if sys.platform != "linux":
        raise UnsupportedError("exec works on Linux only")
    if not (program := shutil.which(command[0])):
        raise ArgumentError(f"there is no program {command[0]!r}")
    if _has_ggml_built_in(Path(program)):  # a wholly static program would not load the plug-in that looks for this
        raise plugin.built_in(Path(program))
    with tempfile.TemporaryDirectory(prefix="ggml-gpu-") as folder:
        # LD_PRELOAD cannot name a path with a space, as the cache's may be.
        (shim := Path(folder, "libggml-gpu.so")).symlink_to(_shim())
        status = _supervise(
            command,
            {
                "GGML_BACKEND_PATH": str(shim),
                "LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {shim}".strip(),
                "GGML_GPU_LIBPYTHON": str(libpython()),
                "GGML_GPU_PYTHON": sys.executable,
                "GGML_GPU_PACKAGES": os.pathsep.join([str(Path(__file__).parents[2]), *site.getsitepackages()]),
                plugin.OPTIONS: json.dumps(asdict(options)),
                plugin.HOST: host,
                journal.VARIABLE: folder,
            },
        )
        return status, journal.Journal.read(Path(folder))


def _has_ggml_built_in(program: Path) -> bool:
    with suppress(OSError, ValueError), program.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
        return data[:4] == b"\x7fELF" and data.find(_MARK.encode()) >= 0
    return False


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
            command = ["cc", "-shared", "-fPIC", f'-DMARK="{_MARK}"', str(_SHIM), "-o", str(built), "-ldl"]
            compiler = subprocess.run(command, capture_output=True, text=True)
            if compiler.returncode:
                raise UnsupportedError(f"cannot build the plug-in: {compiler.stderr.strip()}")
            built.replace(path)
    return path
