"""Turning a dispatch into WGSL source and the bytes of its parameters."""

import functools
import hashlib
import struct
from collections.abc import Hashable, Iterator
from pathlib import Path

import jinja2
import jinja2.runtime

from ggml_gpu.graph import Dispatch, round_up
from ggml_gpu.quants import WEIGHT_TYPES
from ggml_gpu.runtime import doubles
from ggml_gpu.runtime.arithmetic import Arithmetic

FOLDER = Path(__file__).parent.parent / "shaders"
ALIGNMENT = 256  # of a binding's offset; no adapter needs more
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
        known=dict(_known(dispatch)),
        arithmetic=arithmetic,
        binding=binding,
        use=use,
        doubles=doubles,
        weight_types=WEIGHT_TYPES,
        **dispatch.constants,
    )


def pack_params(dispatch: Dispatch) -> bytes:
    words = [word for _, member in _members(dispatch) for word in member]
    return struct.pack(f"<{len(words)}I", *words).ljust(round_up(4 * len(words), 16), b"\0")


@functools.cache
def fingerprint() -> str:
    """Changes whenever a shader or the code that plans it does."""
    files = sorted([*FOLDER.rglob("*.wgsl"), *(FOLDER.parent / "ops").rglob("*.py")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
