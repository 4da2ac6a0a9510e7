"""The package as users get it: with its own dependencies only, and away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
UV = (sys.executable, "-m", "uv")


def run(*command, cwd):
    environment = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "LLAMA_CPP_LIB_PATH")
    }
    environment["GGML_GPU_CACHE"] = str(cwd / "cache")
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(source):
    run(*UV, "build", "--wheel", cwd=source)
    return next((source / "dist").glob("*.whl"))


def git_url(source):
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Test", cwd=source)
    return f"git+{source.as_uri()}"


def files_in(package):
    return {path.relative_to(package) for path in package.rglob("*.*") if "__pycache__" not in path.parts}


@pytest.mark.parametrize("requirement", [wheel, git_url])
def test_install_verifies_outside_the_checkout(requirement, tmp_path, device):
    source, venv = tmp_path / "source", tmp_path / "venv"
    for name in ("ggml_gpu", "shaders"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    run(*UV, "venv", "--python", sys.executable, venv, cwd=tmp_path)
    run(*UV, "pip", "install", "--python", venv, requirement(source), cwd=tmp_path)
    shutil.rmtree(source)

    shaders = {"shaders" / path for path in files_in(ROOT / "shaders")}
    assert files_in(next(venv.glob("lib/*/site-packages/ggml_gpu"))) == files_in(ROOT / "ggml_gpu") | shaders
    only = "avx2 mul_mat q4_k weight 40x1280 by 7 f32 heavy"
    report = json.loads(run(venv / "bin" / "ggml-gpu", "verify", "--only", only, "--json", cwd=tmp_path))
    assert (report["values"], report["differing"], len(report["notes"])) == (280, 0, 1)
    assert "pip install 'ggml-gpu[oracle]'" in report["notes"][0]
    assert not [*venv.glob("lib/*/site-packages/cmake"), *venv.glob("lib/*/site-packages/unearth")]
