from typing import Any

import typer

from ggml_gpu.api.executor import Executor
from ggml_gpu.bridge.ggml import library
from ggml_gpu.cases.cpus import native_cpu
from ggml_gpu.cases.qualify import examine
from ggml_gpu.cli import options, output
from ggml_gpu.core.errors import UnsupportedError
from ggml_gpu.cpu.traits import TRAITS
from ggml_gpu.runtime.adapters import adapters, choose_adapter


def _find_ggml() -> dict[str, Any]:
    try:
        cpu = native_cpu()
    except UnsupportedError as error:
        return {"profile": None, "refused": str(error)}
    found = {"version": library.VERSION, "library": str(cpu.backend.path), "left_to_cpu": sorted(cpu.profile.foreign)}
    return found | {
        "profile": None if cpu.fault else cpu.profile.name,
        "traits": cpu.profile.traits,
        "refused": cpu.fault,
    }


def _show(ggml: dict[str, Any]) -> None:
    output.say(f"ggml {ggml['version']}: {ggml['library']}" if "library" in ggml else "ggml: none that can be used")
    if ggml["refused"]:
        output.say(f"No profile: {ggml['refused']}")
        return
    output.table(["Trait", "Value", "Of"], [(name, ggml["traits"][name], TRAITS[name].about) for name in TRAITS])
    if ggml["left_to_cpu"]:
        output.say(f"Left to the CPU, as no trait describes them: {', '.join(ggml['left_to_cpu'])}")
    output.say(f"Profile: {ggml['profile']}")


def doctor(as_json: options.Json = False) -> None:
    """Show this machine's ggml and its profile, and each adapter with the form of arithmetic chosen for it."""
    default, ggml = choose_adapter(), _find_ggml()
    if not as_json:
        _show(ggml)
    findings = [examine(adapter, Executor) for adapter in output.tracked(adapters(), "Checking adapters")]
    if as_json:
        output.print_json({"default": default.index, "adapters": findings, "ggml": ggml})
    else:
        for found in findings:
            output.say(f"{found.index}: {found.name}{' (default)' if found.index == default.index else ''}")
            rows = [(name, f"{share:.2%}") for name, share in found.wrong.items()]
            output.table(["Its own instructions", ">Results that differ from IEEE 754"], rows)
            output.say(f"Arithmetic: {found.arithmetic}" if found.arithmetic else f"Refused: {found.refused}")
    raise typer.Exit(2 if findings[default.index].refused else 0)
