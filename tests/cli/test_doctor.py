import json
from dataclasses import asdict

from ggml_gpu import DeviceError
from ggml_gpu.cases import qualify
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


def test_refused_adapter_is_status_2(cli, monkeypatch):
    def refuse(gpu, engine):
        raise DeviceError("it cannot give exact results")

    monkeypatch.setattr(qualify, "qualified_arithmetic", refuse)
    status, out, _ = cli("doctor")
    assert status == 2
    assert "Refused: it cannot give exact results" in out
