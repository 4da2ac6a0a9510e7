import copy
from types import SimpleNamespace

import pytest

import ggml_gpu as gg
from ggml_gpu.api.executor import Executor
from ggml_gpu.cases import qualify
from ggml_gpu.cases.catalog import all_cases
from ggml_gpu.runtime.arithmetic import INTEGER, Arithmetic

pytestmark = pytest.mark.shaders


@pytest.fixture
def qualified(gpu, monkeypatch, tmp_path):
    """Qualifies the adapter as a new process would, with an empty cache and a few small cases."""
    few = [case for case in all_cases() if case.name.startswith(("avx2 mul_mat f16 13x", "2023 mul_mat f32 trans"))]
    monkeypatch.setattr(qualify, "all_cases", lambda: few)
    monkeypatch.setenv("GGML_GPU_CACHE", str(tmp_path))
    monkeypatch.delenv("GGML_GPU_ARITHMETIC", raising=False)
    return lambda: qualify.qualified_arithmetic(copy.copy(gpu), Executor)


@pytest.fixture
def propose(monkeypatch):
    return lambda form: monkeypatch.setattr(qualify, "probe", lambda gpu: SimpleNamespace(arithmetic=form, wrong={}))


def test_form_that_gives_wrong_bits_drops_to_integers(qualified, propose, caplog):
    propose(Arithmetic("native", "native", "native", flushes=False))  # drivers either flush or do not fuse
    assert qualified() == INTEGER
    assert "gives wrong bits" in caplog.text


def test_probe_that_does_not_compile_drops_to_integers(qualified, monkeypatch):
    def failing(gpu):
        raise gg.DeviceError("the GPU failed while compiling probe")

    monkeypatch.setattr(qualify, "probe", failing)
    assert qualified() == INTEGER


def test_adapter_that_is_wrong_in_every_form_is_refused(qualified, propose, arithmetic, reordered_sums, tmp_path):
    propose(arithmetic)
    with pytest.raises(gg.DeviceError, match="cannot give exact results, even with integers alone: the case 'avx2"):
        qualified()
    assert not list(tmp_path.rglob("*.json"))


def test_environment_forces_the_integer_form(qualified, monkeypatch):
    monkeypatch.setenv("GGML_GPU_ARITHMETIC", "integer")
    assert qualified() == INTEGER


def test_check_is_repeated_only_if_its_record_is_damaged_or_the_kernels_change(
    qualified, propose, arithmetic, gpu, tmp_path, monkeypatch
):
    def checks():
        before = gpu.dispatched.total()
        assert qualified() == arithmetic
        return gpu.dispatched.total() > before

    propose(arithmetic)
    assert checks()
    assert not checks()
    next(tmp_path.rglob("*.json")).write_text("{")
    assert checks()
    monkeypatch.setattr(qualify, "fingerprint", lambda: "other kernels")
    assert checks()
