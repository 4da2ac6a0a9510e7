import os
import subprocess
import sys

import pytest

import ggml_gpu as gg
from ggml_gpu.runtime.adapters import adapters, choose_adapter


def test_adapter_by_index_or_by_part_of_its_name():
    first = adapters()[0]
    assert choose_adapter(0) == choose_adapter("0") == choose_adapter(first.name[1:].upper()) == first


@pytest.mark.parametrize("wanted", [99, -1, "no such card"])
def test_unknown_adapter_lists_the_known_ones(wanted):
    with pytest.raises(gg.DeviceError, match=f"no adapter matches '{wanted}'; the adapters are 0: "):
        gg.Device(adapter=wanted)


def test_environment_chooses_unless_the_caller_does(monkeypatch):
    monkeypatch.setenv("GGML_GPU_ADAPTER", "no such card")
    assert choose_adapter(0).index == 0
    with pytest.raises(gg.DeviceError, match="no such card"):
        choose_adapter()


@pytest.mark.parametrize("command", ["verify", "doctor", "bench"])
def test_no_adapter_is_one_message_and_status_2(command, tmp_path):
    nothing = dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], str(tmp_path / "none.json"))
    run = subprocess.run(
        [sys.executable, "-m", "ggml_gpu", command], env=os.environ | nothing, capture_output=True, text=True
    )
    assert (run.returncode, run.stdout) == (2, "")
    assert run.stderr.startswith("error: no GPU adapter was found; install") and run.stderr.count("\n") == 1
