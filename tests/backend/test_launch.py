"""Finding Python's shared library, which each distribution of Python describes in its own way."""

import sys
import sysconfig

import pytest

from ggml_gpu import UnsupportedError
from ggml_gpu.backend.launch import libpython


@pytest.fixture
def python_with(tmp_path, monkeypatch):
    def install(folder, *files):
        for file in files:
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).touch()
        monkeypatch.setattr(sys, "base_prefix", str(tmp_path))
        settings = {"LDVERSION": "3.13", "LIBDIR": str(tmp_path / folder), "INSTSONAME": "libpython3.13.a"}
        monkeypatch.setattr(sysconfig, "get_config_var", settings.get)

    return install


@pytest.mark.parametrize(
    ("configured", "real"),
    [("lib", "lib"), ("install/lib", "lib"), ("lib/x86_64-linux-gnu", "lib/x86_64-linux-gnu")],
    ids=["conda", "uv", "Debian"],
)
def test_it_is_found(python_with, tmp_path, configured, real):
    python_with(configured, f"{real}/libpython3.13.so.1.0", f"{real}/libpython3.so", f"{real}/libpython3.12.so.1.0")
    assert libpython() == tmp_path / real / "libpython3.13.so.1.0"


def test_its_package_is_named(python_with):
    python_with("lib", "lib/libpython3.13.a")
    with pytest.raises(UnsupportedError, match="apt-get install libpython"):
        libpython()
