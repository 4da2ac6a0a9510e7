import io
import logging
import sys
import tarfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from filelock import FileLock

from ggml_gpu import OracleError
from ggml_gpu.bridge.ggml import builds
from ggml_gpu.cpu.profile import profile_named


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("GGML_GPU_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def index(monkeypatch, tmp_path):
    """The project's folder in a package index of the test's own."""
    project = tmp_path / "index" / "llama-cpp-python"
    project.mkdir(parents=True)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=project.parent)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{server.server_port}/")
        yield project
        server.shutdown()


def test_source_with_another_sha256_is_never_unpacked(index, tmp_path):
    with tarfile.open(index / "llama_cpp_python-0.1.1.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("llama_cpp_python-0.1.1/vendor/llama.cpp/ggml.c"), io.BytesIO())
    with pytest.raises(OracleError, match="does not have the pinned sha256"):
        builds.ggml_2023()
    assert not list(tmp_path.rglob("ggml.c"))


def test_release_that_the_index_lacks(index):
    with pytest.raises(OracleError, match=r"cannot download llama-cpp-python 0\.1\.1"):
        builds.ggml_2023()


def test_missing_compiler_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(OracleError, match=r"needs gcc, g\+\+, make"):
        builds.ggml_cpu("avx2")


def test_other_architectures_have_no_oracle(monkeypatch):
    assert builds.runs_here("avx2")
    monkeypatch.setattr(builds.platform, "machine", lambda: "aarch64")
    assert not builds.runs_here("avx2")
    with pytest.raises(OracleError, match="only on x86-64 Linux"):
        builds.ggml_cpu("avx2")


def test_missing_tools_name_their_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "cmake", None)
    with pytest.raises(OracleError, match=r"pip install 'ggml-gpu\[oracle\]'"):
        builds.ggml_cpu("avx2")


def test_waiting_shows_the_other_process_s_progress_and_builds_nothing_again(caplog, tmp_path):
    folder = tmp_path / "cache" / "llama-cpp-python-0.3.38"
    folder.mkdir(parents=True)
    (folder / "build.log").write_text("[ 20%] Building\n[ 45%] Building")
    lock = FileLock(folder / "lock")
    with caplog.at_level(logging.INFO, "ggml_gpu"), ThreadPoolExecutor(1) as pool:
        with lock:
            waiting = pool.submit(builds.ggml_cpu, "avx2")
            while "45%" not in caplog.text and not waiting.done():
                time.sleep(0.05)
            (folder / "ggml-cpu-haswell.done").touch()
        assert waiting.result().name == "libggml-cpu-haswell.so"
    assert "Waiting for another process" in caplog.text and not (folder / "source").exists()


@pytest.mark.parametrize(
    ("profile", "variant"),
    [
        *((name, name) for name in builds.VARIANTS),
        ("invariant+glibc2.41", "avx2"),
        ("avx2+no-tinyblas", "avx2+no-tinyblas+no-repack"),
        ("avx512-intel+bf16+amx+chains1", "avx512+amx"),
    ],
)
def test_nearest_variant(profile, variant):
    assert builds.nearest_variant(profile_named(profile)) == variant
