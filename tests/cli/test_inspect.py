import json

import pytest

from tests.gguf_files import KINDS, STRING, array, gguf, number, stored, string, write

HOSTILE = "[bold red]x[/] :smile: \x1b]0;title\x07\x1b[2J \x9b31m \u202e\r\n"


@pytest.fixture
def model(tmp_path):
    metadata = {
        b"name": string(b"tiny"),
        b"epsilon": number("f", 1e-5),
        b"endless": number("f", float("inf")),
        b"ids": array(KINDS["i"], [number("i", index) for index in range(1000)]),
        b"template": string(b"x" * 500),
    }
    return write(tmp_path, gguf(metadata, [stored("weight", "q4_k", (512, 9)), stored("bias", ne=(9,))]))


def test_tables(cli, model):
    status, out, err = cli("inspect", model)
    lines = {" ".join(line.split()) for line in out.splitlines()}
    assert (status, err) == (0, "")
    assert " \n" not in out
    assert lines >= {
        "GGUF version 3: 2 tensors, 2,628 bytes, 1 file(s)",
        "name tiny",
        "epsilon 1e-05",
        "ids [0, 1, 2, 3, 4, 5] (1,000 items)",
        f"template {'x' * 120}...",
        "weight q4_k 512 x 9 2,592",
        "bias f32 9 36",
    }


def test_json_is_whole_and_strict(cli, model):
    status, out, _ = cli("inspect", model, "--json")
    report = json.loads(out, parse_constant=pytest.fail)
    assert (status, report["version"], report["files"]) == (0, 3, [str(model)])
    assert report["metadata"]["ids"] == list(range(1000))
    assert report["metadata"]["endless"] == "inf"
    assert report["tensors"][0] == {"name": "weight", "type": "q4_k", "ne": [512, 9], "bytes": 2592}


def test_strings_of_a_file_are_printed_as_text(cli, tmp_path):
    text = HOSTILE.encode() + b"\xff"
    tensor = stored("t")._replace(name=text)
    path = write(tmp_path, gguf({text: string(text), b"list": array(STRING, [string(text)])}, [tensor]))
    table, as_json = cli("inspect", path).out, cli("inspect", path, "--json").out
    error = cli("inspect", write(tmp_path, gguf(tensors=[tensor, tensor]), "\x1b[2J.gguf")).err
    assert (table + as_json + error).replace("\n", "").isprintable()
    shown = r"[bold red]x[/] :smile: \x1b]0;title\x07\x1b[2J \x9b31m \u202e\r\n\udcff"
    assert (table.count(shown), error.count(shown)) == (4, 1)
    assert json.loads(as_json)["tensors"][0]["name"].encode(errors="surrogateescape") == text


@pytest.mark.parametrize("command", ["inspect", "verify"])
def test_bad_file_is_one_message_and_status_2(cli, tmp_path, command):
    path = write(tmp_path, b"")
    assert cli(command, path) == (2, "", f"error: {path}: the file is empty; download it again\n")
