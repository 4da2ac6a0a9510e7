"""Turning a dispatch into WGSL source and the bytes of its parameters."""

import functools
import hashlib
import struct
from collections.abc import Hashable, Sequence
from pathlib import Path

import jinja2
import jinja2.runtime

from ggml_gpu.graph import Dispatch, round_up
from ggml_gpu.quants import WEIGHT_TYPES
from ggml_gpu.runtime import doubles
from ggml_gpu.runtime.arithmetic import Arithmetic

FOLDER = Path(__file__).parent.parent / "shaders"
GRID_WIDTH = 32768  # a dimension of a dispatch holds at most 65,535 workgroups

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(FOLDER),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
)


def variant(dispatch: Dispatch) -> Hashable:
    """Everything about a dispatch that its source depends on."""
    types = tuple((name, view.type.id) for name, view in dispatch.views.items())
    return dispatch.shader, dispatch.threads, types, tuple(dispatch.params), tuple(dispatch.constants.items())


def source(dispatch: Dispatch, arithmetic: Arithmetic) -> str:
    names = list(dispatch.views)

    def binding(name: str, element: str = "u32") -> str:
        # All are writable, because wgpu refuses a buffer that one dispatch binds both ways.
        return f"@group(0) @binding({names.index(name) + 1}) var<storage, read_write> {name}: array<{element}>;"

    used = set()

    @jinja2.pass_context
    def use(context: jinja2.runtime.Context, name: str) -> str:
        """Includes a file, unless the shader has it already."""
        if name in used:
            return ""
        used.add(name)
        return _TEMPLATES.get_template(f"{name}.wgsl").render(context.get_all())

    return _TEMPLATES.get_template("frame.wgsl").render(
        shader=f"{dispatch.shader}.wgsl",
        threads=dispatch.threads,
        types={name: view.type for name, view in dispatch.views.items()},
        scalars={name: "f32" if isinstance(value, float) else "u32" for name, value in dispatch.params.items()},
        arithmetic=arithmetic,
        binding=binding,
        use=use,
        doubles=doubles,
        weight_types=WEIGHT_TYPES,
        **dispatch.constants,
    )


def pack_params(dispatch: Dispatch, starts: Sequence[int]) -> bytes:
    """The Params struct of frame.wgsl. `starts` has each view's offset in its binding."""
    data = bytearray()
    for view, start in zip(dispatch.views.values(), starts, strict=True):
        # The stride of a dimension of one is never used, and may not fit.
        strides = (stride & 0xFFFFFFFF for stride in view.nb)
        data += struct.pack("<9I12x", *view.ne, *strides, start)
    data += struct.pack("<2I", 0, dispatch.groups)
    for value in dispatch.params.values():
        data += struct.pack("<f", value) if isinstance(value, float) else struct.pack("<I", value & 0xFFFFFFFF)
    return bytes(data.ljust(round_up(len(data), 16), b"\0"))


@functools.cache
def fingerprint() -> str:
    """Changes whenever a shader or the code that plans it does."""
    files = sorted([*FOLDER.rglob("*.wgsl"), *(FOLDER.parent / "ops").rglob("*.py")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
