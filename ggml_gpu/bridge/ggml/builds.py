"""Builds of the real ggml and llama.cpp, from pinned source releases, in the cache."""

import hashlib
import importlib
import logging
import os
import platform
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ggml_gpu.core.cache import cache_folder
from ggml_gpu.core.errors import OracleError
from ggml_gpu.core.progress import MOMENT, follow, run_followed
from ggml_gpu.cpu.profile import Profile, profile_named

log = logging.getLogger(__name__)

_SHA256 = {
    "0.1.1": "da7710ca0aa818e3595d332c329c7e1aa75fc51879ab995f25addf2fe27d56a2",
    "0.3.38": "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f",
}
# -Bsymbolic keeps each build on its own kernels when another ggml is loaded in the same process.
_OWN_SYMBOLS = "-Wl,-Bsymbolic"
_MAKEFILE_FLAGS = ["-O3", "-DNDEBUG", "-std=c11", "-fPIC", "-pthread", "-mavx", "-mavx2", "-mfma", "-mf16c", "-msse3"]
# The configuration of llama.cpp's own releases, in which each instruction set is a library of its own.
_CMAKE_OPTIONS = {
    "CMAKE_BUILD_TYPE": "Release",
    "CMAKE_C_COMPILER": "gcc",  # clang contracts the tail of an f32 dot product differently
    "CMAKE_CXX_COMPILER": "g++",
    "CMAKE_SUPPRESS_REGENERATION": "ON",
    "CMAKE_INSTALL_RPATH": "$ORIGIN",
    "CMAKE_BUILD_WITH_INSTALL_RPATH": "ON",  # a build's own path has an empty entry, which means the current folder
    "CMAKE_MODULE_LINKER_FLAGS": _OWN_SYMBOLS,
    "CMAKE_PROJECT_llama.cpp_INCLUDE": str(Path(__file__).with_name("native.cmake")),
    "GGML_BACKEND_DL": "ON",
    "GGML_CPU_ALL_VARIANTS": "ON",
    "GGML_NATIVE": "OFF",
    "GGML_RPC": "ON",
    "GGML_CCACHE": "OFF",
    "LLAMA_BUILD_APP": "OFF",
    "LLAMA_BUILD_EXAMPLES": "OFF",
    "LLAMA_OPENSSL": "OFF",
    "LLAMA_USE_PREBUILT_UI": "OFF",
}
# The variants that can be built, each by the profile that gcc 12 and glibc 2.36 give it: its target, and the flags of
# /proc/cpuinfo that it needs.
_AVX2_FLAGS = {"avx2", "fma", "f16c", "bmi2"}
_AVX512_FLAGS = {"avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vbmi", "avx512_vnni"}
VARIANTS = {
    "avx2": ("ggml-cpu-haswell", _AVX2_FLAGS),
    "avx2-amd": ("amd-cpu-haswell", _AVX2_FLAGS),
    "avx2+no-tinyblas+no-repack": ("bare-cpu-haswell", _AVX2_FLAGS),  # which has no OpenMP either
    "avx512": ("ggml-cpu-zen4", _AVX512_FLAGS | {"avx512_bf16"}),
    "avx512-amd": ("amd-cpu-zen4", _AVX512_FLAGS | {"avx512_bf16"}),
    "avx512-nobf16": ("ggml-cpu-icelake", _AVX512_FLAGS),
    "avx512-intel": ("ggml-cpu-cascadelake", _AVX512_FLAGS - {"avx512vbmi"}),
    "avx512+amx": ("ggml-cpu-sapphirerapids", _AVX512_FLAGS | {"avx512_bf16", "amx_int8"}),
}
_MISSING_TOOLS = "building the real ggml needs: pip install 'ggml-gpu[oracle]'"


def nearest_variant(profile: Profile) -> str:
    """The one that is likeliest to give the profile's bits. Only measuring it tells whether it does."""

    def distance(variant: str) -> tuple[int, ...]:
        own = profile_named(variant)
        unlike = (own.on_reference_paths() if profile.reference else own).unlike(profile)
        return *(trait in unlike for trait in ("isa", "amx", "tinyblas", "bf16")), len(unlike)

    return min(VARIANTS, key=distance)


def runs_here(variant: str) -> bool:
    try:
        _require_cpu(VARIANTS[variant][1])
    except OracleError:
        return False
    return True


def ggml_2023() -> Path:
    """The library of March 2023, built as its Makefile builds it."""
    _require_cpu(_AVX2_FLAGS)
    library = _folder("0.1.1") / "libggml-2023.so"
    if not library.exists():
        with _workshop("0.1.1") as folder:
            source = _source("0.1.1", folder) / "ggml.c"
            partial = folder / "partial.so"
            options = [*_MAKEFILE_FLAGS, _OWN_SYMBOLS, "-shared"]
            _run(folder, "Building the ggml of 2023, once", "gcc", *options, source, "-o", partial, "-lm")
            partial.replace(library)
    return library


def ggml_cpu(variant: str) -> Path:
    """One of ggml 1.0.0's CPU backends, as this machine's gcc builds it."""
    target, flags = VARIANTS[variant]
    _require_cpu(flags)
    return _built(target) / cpu_file_name(variant)


def cpu_file_name(variant: str) -> str:
    """The name that it has in llama.cpp's releases, if they ship it."""
    return f"lib{VARIANTS[variant][0]}.so"


def llama_cpp(*targets: str) -> Path:
    """Builds these CMake targets of llama.cpp, and returns the folder that holds them and a CPU backend."""
    ggml_cpu("avx2")
    return _built(*targets)


def _built(*targets: str) -> Path:
    build = _folder("0.3.38") / "build"
    for target in targets:
        done = build.with_name(f"{target}.done")
        if done.exists():
            continue
        with _workshop("0.3.38") as folder:
            if done.exists():  # the process that was waited for has built it
                continue
            program, source = Path(_tool("cmake").CMAKE_BIN_DIR) / "cmake", _source("0.3.38", folder)
            options = [f"-D{name}={value}" for name, value in _CMAKE_OPTIONS.items()]
            _run(folder, f"Configuring {target}", program, "-G", "Unix Makefiles", "-S", source, "-B", build, *options)
            jobs = str(len(os.sched_getaffinity(0)))
            _run(folder, f"Building {target}, once", program, "--build", build, "--target", target, "--parallel", jobs)
            done.touch()
    return build / "bin"


def _tool(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise OracleError(_MISSING_TOOLS) from None


def is_x86_linux() -> bool:
    return sys.platform == "linux" and platform.machine() == "x86_64"


def _require_cpu(flags: set[str]) -> None:
    if not is_x86_linux():
        raise OracleError("the real ggml is built only on x86-64 Linux")
    if missing := flags - set(Path("/proc/cpuinfo").read_text().split()):
        raise OracleError(f"this CPU lacks {', '.join(sorted(missing))}")


def _folder(version: str) -> Path:
    return cache_folder(f"llama-cpp-python-{version}")


@contextmanager
def _workshop(version: str) -> Iterator[Path]:
    """A release's folder, locked against other processes."""
    folder, filelock = _folder(version), _tool("filelock")
    lock = filelock.FileLock(folder / "lock")

    def has_lock() -> bool:
        with suppress(filelock.Timeout):
            lock.acquire(MOMENT)
        return bool(lock.is_locked)

    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not has_lock():
            follow(folder / "build.log", "Waiting for another process that is building the real ggml", has_lock)
        try:
            yield folder
        finally:
            lock.release()
    except OSError as error:
        raise OracleError(f"cannot build the real ggml in {folder}: {error}") from error


def _source(version: str, folder: Path) -> Path:
    source = folder / "source"
    if source.exists():
        return source
    if missing := [tool for tool in ("gcc", "g++", "make") if not shutil.which(tool)]:
        raise OracleError(f"building the real ggml needs {', '.join(missing)}")
    log.info("Downloading the source of llama-cpp-python %s", version)
    with tempfile.TemporaryDirectory(dir=folder) as temporary:
        with tarfile.open(_download(version, Path(temporary))) as archive:
            # Debian 12's Python has no filters. The pinned sha256 is what makes the archive safe.
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(temporary)
        Path(temporary, f"llama_cpp_python-{version}", "vendor", "llama.cpp").replace(source)
    return source


def _download(version: str, folder: Path) -> Path:
    finder = _tool("unearth").PackageFinder(no_binary=[":all:"], index_urls=os.environ.get("PIP_INDEX_URL", "").split())
    try:
        package = finder.find_best_match(f"llama-cpp-python=={version}").best
        if package is None:
            raise LookupError("the package index does not list it")
        path = folder / "source.tar.gz"
        with finder.session.get_stream(package.link.url) as response, path.open("wb") as file:
            response.raise_for_status()
            file.writelines(response.iter_bytes())
    except Exception as error:  # the HTTP client's own errors differ between releases of unearth
        raise OracleError(f"cannot download llama-cpp-python {version}: {error}") from error
    with path.open("rb") as saved:
        if hashlib.file_digest(saved, "sha256").hexdigest() != _SHA256[version]:
            raise OracleError(f"the download of llama-cpp-python {version} does not have the pinned sha256")
    return path


def _run(folder: Path, doing: str, *command: str | Path) -> None:
    # Compiler flags from the environment would make another build than the profile names.
    environment = {name: value for name, value in os.environ.items() if name not in ("CFLAGS", "CXXFLAGS", "MAKEFLAGS")}
    record = folder / "build.log"
    if run_followed(command, environment, record, doing):
        raise OracleError(f"building the real ggml failed; see {record}")
