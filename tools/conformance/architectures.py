"""The small models that test-llama-archs writes, against a stock CPU run: architectures.py PROFILE MODEL"""

import json
import subprocess
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ggml_gpu.backend.registration import Options
from ggml_gpu.bridge.ggml import builds
from ggml_gpu.hosts.llama.model import Settings
from ggml_gpu.validate.logits import compare_model, prompt_and_steps

_PROMPT, _STEPS = 66, 3  # the prompt is long enough for tiled attention


@dataclass(frozen=True)
class Result:
    values: int = 0
    differing: int = 0
    off_gpu: dict[str, int] = field(default_factory=dict)  # nodes, by op
    error: str | None = None

    @property
    def failed(self) -> bool:
        return bool(self.differing or self.error)

    @property
    def on_gpu(self) -> bool:
        """Whether only the input lookup stayed on the CPU."""
        return not self.error and self.off_gpu.keys() <= {"get_rows"}


def write_models(folder: Path, architectures: str = ".*") -> list[Path]:
    program = builds.llama_cpp("test-llama-archs") / "test-llama-archs"
    subprocess.run([program, "-s", "1", "-a", architectures, "-o", folder], capture_output=True, check=True)
    return sorted(folder.glob("*.gguf"))


def compare(profile: str, model: Path, prompt: int = _PROMPT) -> Result:
    found = compare_model(model, Options(profile), prompt_and_steps(prompt, _STEPS), Settings(context=256))
    return Result(sum(step.values for step in found.steps), found.differing, dict(found.off_gpu))


def compare_apart(profile: str, model: Path) -> Result:
    """In a process of its own, which llama.cpp may abort."""
    done = subprocess.run([sys.executable, __file__, profile, model], capture_output=True, text=True, errors="replace")
    return Result(error=done.stderr.strip()[-300:]) if done.returncode else Result(**json.loads(done.stdout))


if __name__ == "__main__":
    print(json.dumps(asdict(compare(sys.argv[1], Path(sys.argv[2])))))
