import json
from dataclasses import asdict

from ggml_gpu import DeviceError
from ggml_gpu.bridge.ggml import installed
from ggml_gpu.cases import qualify
from ggml_gpu.cases.cpus import native_cpu
from ggml_gpu.runtime.probe import COLUMNS


def test_table(cli, device):
    status, out, _ = cli("doctor")
    assert status == 0
    assert f"{device.gpu.adapter} (default)" in out
    assert f"Arithmetic: {device.arithmetic}" in out
    assert all(column in out for column in COLUMNS)


def test_json(cli, device):
    status, out, _ = cli("doctor", "--json")
    report = json.loads(out)
    found = report["adapters"][report["default"]]
    assert (status, found["arithmetic"], found["refused"]) == (0, asdict(device.arithmetic), None)
    assert list(found["wrong"]) == list(COLUMNS)


def test_this_machines_ggml(cli, device):
    cpu = native_cpu()
    out = cli("doctor").out
    assert f"ggml 1.0.0: {cpu.backend.path}\n" in out and f"Profile: {cpu.profile.name}\n" in out
    found = json.loads(cli("doctor", "--json").out)["ggml"]
    assert (found["profile"], found["traits"], found["left_to_cpu"]) == (cpu.profile.name, cpu.profile.traits, [])


def test_no_ggml_is_no_error(cli, device, monkeypatch):
    monkeypatch.setattr(installed, "cpu_backend", installed.cpu_backend.__wrapped__)
    monkeypatch.setattr(installed, "library_path", lambda: None)
    status, out, _ = cli("doctor")
    assert status == 0 and "No profile: this needs llama.cpp" in out


def test_refused_adapter_is_status_2(cli, monkeypatch):
    def refuse(gpu, engine):
        raise DeviceError("it cannot give exact results")

    monkeypatch.setattr(qualify, "qualified_arithmetic", refuse)
    status, out, _ = cli("doctor")
    assert status == 2
    assert "Refused: it cannot give exact results" in out
