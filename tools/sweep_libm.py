"""Checks the shaders' libm against glibc's on all 2^32 inputs: sweep_libm.py [--record] [FUNCTION ...]

The GPU sums a hash of each input and its result over chunks of 2^24 inputs. The sums are compared with those in
libm_checksums.json, so any machine will do. --record writes that file from the host's libm, which must be
glibc on an x86-64 CPU with FMA. It takes the functions of that release, and fails if it contradicts the file.
GGML_GPU_ARITHMETIC=integer sweeps the integer form.
"""

import argparse
import ctypes
import json
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ggml_gpu.api.device import Device
from ggml_gpu.core.dispatch import OUT, Dispatch, Variant
from ggml_gpu.core.types import I32
from ggml_gpu.core.view import View
from ggml_gpu.cpu.traits import NEW_LIBM, OLD_LIBM
from ggml_gpu.runtime import transfer
from ggml_gpu.runtime.arithmetic import Arithmetic
from ggml_gpu.runtime.gpu import Gpu
from ggml_gpu.runtime.program import Program

RECORD = Path(__file__).with_name("libm_checksums.json")
_CHUNK = 1 << 24
_RANGE = 1 << 16  # the inputs of one workgroup, few enough for lavapipe's limit on loops


class Function(NamedTuple):
    file: str  # in shaders/libm
    wgsl: str  # two results
    c: str


@dataclass(frozen=True)
class _Sweep(Variant):
    file: str
    call: str


def _plain(name: str, file: str = "", arguments: str = "x") -> Function:
    return Function(file or name, f"libm_{name}({arguments}), 0.0", f"first = {name}({arguments})")


FUNCTIONS = {
    **{name: _plain(name) for name in ("expf", "logf")},
    **{
        f"{libm}/{name}": _plain(name, f"{libm}/{name}")
        for libm in (OLD_LIBM, NEW_LIBM)
        for name in ("tanhf", "erff", "expm1f", "log1pf")
    },
    "sincosf": Function("sincosf", "libm_sincosf(x)", "sincosf(x, &first, &second)"),
    "sinf_cosf": Function("sincosf", "libm_sincosf(x)", "first = sinf(x), second = cosf(x)"),
    "powf": _plain("powf", arguments="x, y"),  # every base, each with one exponent
    "floorf_ceilf": Function("rounding", "libm_floorf(x), libm_ceilf(x)", "first = floorf(x), second = ceilf(x)"),
    "truncf_roundf": Function("rounding", "libm_truncf(x), libm_roundf(x)", "first = truncf(x), second = roundf(x)"),
}

# Where some function changes its method or reaches the end of its range.
_BORDERS = [0, 2**-126, 2**-119, 2**-55, 2**-29, 2**-28, 2**-25, 2**-12, 0.29289, 0.346574, 0.41421, 0.5, 0.69922]
_BORDERS += [0.75, 0.785398, 0.84375, 1, 1.039721, 1.25, 1.570796, 2.857143, 3.141593, 6, 15.59581, 18.71497, 22]
_BORDERS += [39.16282, 87.33655, 88.72169, 88.72284, 103.2789, 103.9721, 120, 2**23, 2**53, np.inf]
_BORDERS += [63.09946]  # whose negative is the one input on which expf depends on its fusing

# What the tests try, as the first input and the stride of each range: some of every chunk, and all around each border.
SAMPLE_LENGTH = 1024
SAMPLE = [(start, 16381) for start in range(0, 1 << 32, _CHUNK)] + [
    ((int(bits) + sign - SAMPLE_LENGTH // 2) % (1 << 32), 1)
    for bits in np.array(_BORDERS, np.float32).view(np.uint32)
    for sign in (0, 1 << 31)
]


def gpu_checksums(
    gpu: Gpu, arithmetic: Arithmetic, name: str, ranges: Sequence[tuple[int, int]], length: int
) -> NDArray[np.uint32]:
    pairs = np.array(ranges, np.uint32)
    sums = np.zeros(len(pairs), np.uint32)
    views = {"ranges": View.packed(I32, [pairs.size]), "out": View.packed(I32, [sums.size])}
    transfer.write(gpu, views["ranges"].memory, 0, pairs.data.cast("B"))
    transfer.write(gpu, views["out"].memory, 0, sums.data.cast("B"))
    variant = _Sweep("sweep", FUNCTIONS[name].file, FUNCTIONS[name].wgsl)
    Program.of(gpu, arithmetic, [Dispatch(variant, len(pairs), 256, views, OUT, {"length": length})]).submit()
    transfer.read(gpu, views["out"].memory, 0, sums.data.cast("B"))
    return sums


def recorded(name: str, part: str) -> NDArray[np.uint32]:
    """glibc's checksums of the "chunks" or of the "sample"."""
    return np.frombuffer(bytes.fromhex(json.loads(RECORD.read_bytes())[name][part]), "<u4")


def _differing_chunks(device: Device, name: str) -> list[int]:
    differing = []
    for chunk, expected in enumerate(recorded(name, "chunks")):
        ranges = [(start, 1) for start in range(chunk * _CHUNK, (chunk + 1) * _CHUNK, _RANGE)]
        if gpu_checksums(device.gpu, device.arithmetic, name, ranges, _RANGE).sum(dtype=np.uint32) != expected:
            differing.append(chunk)
    return differing


def _host_checksum(name: str) -> Callable[[int, int, int], int]:
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/checksum.so"
        options = ["-O2", "-fno-builtin", "-shared", "-fPIC", f"-DSTATEMENT={FUNCTIONS[name].c}"]
        subprocess.run(["cc", *options, RECORD.with_suffix(".c"), "-o", library, "-lm"], check=True)
        return ctypes.CFUNCTYPE(*[ctypes.c_uint32] * 4)(("checksum", ctypes.CDLL(library)))


def _record(names: list[str]) -> None:
    library, release = platform.libc_ver()
    if library != "glibc" or " fma " not in Path("/proc/cpuinfo").read_text():
        sys.exit("recording needs glibc on an x86-64 CPU with FMA")
    other = OLD_LIBM if tuple(map(int, release.split(".")[:2])) >= (2, 41) else NEW_LIBM
    for name in (name for name in names if not name.startswith(other)):
        checksum = _host_checksum(name)
        parts = {
            "chunks": [checksum(start, 1, _CHUNK) for start in range(0, 1 << 32, _CHUNK)],
            "sample": [checksum(start, stride, SAMPLE_LENGTH) for start, stride in SAMPLE],
        }
        record = json.loads(RECORD.read_bytes())
        found = {part: np.array(sums, "<u4").tobytes().hex() for part, sums in parts.items()}
        if record.setdefault(name, found) != found:
            sys.exit(f"{name}: glibc {release} gives other results than those that are recorded")
        RECORD.write_text(json.dumps(record, indent=1) + "\n")
        print(f"{name}: glibc {release} gives the recorded results", flush=True)


def _sweep(names: list[str]) -> int:
    device = Device()
    print(f"{device.gpu.adapter}: {device.arithmetic}")
    status = 0
    for name in names:
        start = time.perf_counter()
        differing = [f"0x{chunk:02x}......" for chunk in _differing_chunks(device, name)]
        verdict = f"DIFFERS among the inputs {', '.join(differing)}" if differing else "equal on all 2^32 inputs"
        print(f"{name}: {verdict} ({time.perf_counter() - start:.1f} s)", flush=True)
        status |= bool(differing)
    return status


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--record", action="store_true")
    parser.add_argument("functions", nargs="*", metavar="FUNCTION", help=", ".join(FUNCTIONS))
    arguments = parser.parse_args()
    names = arguments.functions or list(FUNCTIONS)
    if unknown := set(names) - set(FUNCTIONS):
        parser.error(f"no such function: {', '.join(sorted(unknown))}")
    if arguments.record:
        _record(names)
    else:
        sys.exit(_sweep(names))


if __name__ == "__main__":
    main()
