"""Turning a dispatch into WGSL source and the bytes of its parameters."""

import functools
import hashlib
import struct
from collections.abc import Hashable, Iterator
from pathlib import Path

from ggml_gpu.core.graph import Dispatch, round_up
from ggml_gpu.runtime.arithmetic import Arithmetic
from ggml_gpu.runtime.templates import FOLDER, render

ALIGNMENT = 256  # of a binding's offset; no adapter needs more
GRID_WIDTH = 32768  # a dimension of a dispatch holds at most 65,535 workgroups


def variant(dispatch: Dispatch) -> Hashable:
    """Everything about a dispatch that its source depends on."""
    types = tuple((name, view.type.id) for name, view in dispatch.views.items())
    constants = tuple(dispatch.constants.items())
    return dispatch.shader, dispatch.threads, types, tuple(dispatch.params), constants, _known(dispatch)


def _known(dispatch: Dispatch) -> tuple[tuple[str, tuple[int, ...]], ...]:
    """The members of Params that are compiled in."""
    if dispatch.varying is None:
        return ()
    return tuple((name, words) for name, words in _members(dispatch) if name not in dispatch.varying)


def _members(dispatch: Dispatch) -> Iterator[tuple[str, tuple[int, ...]]]:
    """The Params struct of frame.wgsl, with the words of each member."""
    for name, view in dispatch.views.items():
        # The stride of a dimension of one is never used, and may not fit.
        yield name, (*view.ne, *(stride & 0xFFFFFFFF for stride in view.nb), view.offset % ALIGNMENT, 0, 0, 0)
    yield "zero", (0,)
    yield "groups", (dispatch.groups,)
    for name, value in dispatch.params.items():
        yield name, struct.unpack("<I", struct.pack("<f", value)) if isinstance(value, float) else (value & 0xFFFFFFFF,)


def source(dispatch: Dispatch, arithmetic: Arithmetic) -> str:
    variables = {
        "speculative": False,
        "threads": dispatch.threads,
        "types": {name: view.type for name, view in dispatch.views.items()},
        "scalars": {name: "f32" if isinstance(value, float) else "u32" for name, value in dispatch.params.items()},
        "known": dict(_known(dispatch)),
        "arithmetic": arithmetic,
        **dispatch.constants,
    }
    return render(dispatch.shader, list(dispatch.views), variables)


def pack_params(dispatch: Dispatch) -> bytes:
    words = [word for _, member in _members(dispatch) for word in member]
    return struct.pack(f"<{len(words)}I", *words).ljust(round_up(4 * len(words), 16), b"\0")


@functools.cache
def fingerprint() -> str:
    """Changes whenever a shader or the code that plans it does."""
    files = sorted([*FOLDER.rglob("*.wgsl"), *(Path(__file__).parent.parent / "ops").rglob("*.py")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
