"""tools/apt_install.sh, with an apt-get of the test's own."""

import os
import subprocess
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "tools" / "apt_install.sh"


def install(folder, first_update):
    """The first `apt-get update` fails with this message. Gives the script's result, and the calls that it made."""
    fail = f'{{ echo "$@" >calls; echo "{first_update}" >&2; exit 100; }}'
    tools = {"apt-get": f'[ -e calls ] || {fail}; echo "$@" >>calls', "sudo": '"$@"', "sleep": ""}
    for name, body in tools.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    environment = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}
    done = subprocess.run(["sh", SCRIPT, "g++"], cwd=folder, env=environment, capture_output=True, text=True)
    return done, (folder / "calls").read_text().splitlines()


def test_it_waits_for_another_apt(tmp_path):
    done, calls = install(tmp_path, "E: Could not get lock /var/lib/apt/lists/lock. It is held by process 7")
    assert done.returncode == 0 and "Waiting for another apt process" in done.stdout
    assert [call.split()[0] for call in calls] == ["update", "update", "install"] and "DPkg::Lock::Timeout" in calls[-1]


def test_another_failure_is_shown_at_once(tmp_path):
    done, calls = install(tmp_path, "E: The repository is not signed")
    assert (done.returncode, len(calls)) == (1, 1) and "not signed" in done.stderr
