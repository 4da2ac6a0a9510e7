import gc
import subprocess
import sys

import numpy as np
import pytest

import ggml_gpu as gg
from tests.gguf_files import write_sparse

# A software driver takes its memory from the process, so a limit on the process makes the driver itself run out.
SQUEEZED = """
import resource, sys
from pathlib import Path
import numpy as np
import ggml_gpu as gg

device = gg.Device()
array = np.ones(1 << 24, "f4")
gg.cont(device.tensor(array)).numpy()
if device.gpu.adapter.kind == "CPU":
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (768 << 20),) * 2)
try:
    device.load_gguf(sys.argv[1])
except gg.OutOfMemoryError as error:
    print(error)
print(device.gpu.memory_in_use)
print(sum(int(gg.cont(device.tensor(array)).numpy()[-1]) for _ in range(12)))
"""


@pytest.fixture
def growth(gpu):
    """The bytes allocated since the test began. Memory must come back without the help of the cycle collector."""
    gc.collect()
    gc.disable()
    before = gpu.memory_in_use
    yield lambda: gpu.memory_in_use - before
    gc.enable()


def test_freed_tensors_give_their_memory_back(executor, growth):
    a = executor.tensor(np.ones((64, 64), "f4"))
    result = gg.mul_mat(gg.cont(gg.transpose(a)), a)
    del a
    assert (result.numpy() == 64).all()
    assert growth() == result.nbytes
    del result
    assert growth() == 0


def test_each_tensor_of_a_model_is_freed_by_itself(device, growth, tmp_path):
    model = device.load_gguf(write_sparse(tmp_path, 3, 4096))
    assert growth() == 3 * 4096
    kept = gg.transpose(model["t1"])
    del model
    assert growth() == 4096
    del kept
    assert growth() == 0


def test_result_too_large_for_any_gpu(executor):
    column = executor.tensor(np.ones((1 << 20, 1), "f4"))
    with pytest.raises(gg.OutOfMemoryError, match="out of GPU memory"):
        gg.mul_mat(column, column).numpy()


def test_driver_that_runs_out_gets_its_memory_back_and_goes_on(device, tmp_path):
    path = write_sparse(tmp_path, 8 if device.gpu.adapter.kind == "CPU" else 4096, 1 << 28)
    run = subprocess.run([sys.executable, "-c", SQUEEZED, path], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    refusal, in_use, rounds = run.stdout.splitlines()
    assert refusal.startswith(f"out of GPU memory: the tensors of {path} need")
    assert (in_use, rounds) == ("0", "12")  # twelve rounds take twice the limit
