"""Turning a dispatch into WGSL source and the bytes of its parameters."""

import struct
from collections.abc import Hashable

from ggml_gpu.core.dispatch import ALIGNMENT, Dispatch
from ggml_gpu.runtime.arithmetic import Arithmetic
from ggml_gpu.runtime.templates import render

_VIEW, _WORD, _FLOAT = struct.Struct("<9I12x"), struct.Struct("<I"), struct.Struct("<f")
_LOW = 0xFFFFFFFF


def source_key(dispatch: Dispatch) -> Hashable:
    """Everything about a dispatch that its source depends on."""
    types = tuple([view.type for view in dispatch.views.values()])
    return dispatch.variant, dispatch.threads, (*dispatch.views, *dispatch.params), types, _known(dispatch)


def _known(dispatch: Dispatch) -> tuple[tuple[str, bytes], ...]:
    """The members of Params that are compiled in."""
    if dispatch.varying is None:
        return ()
    members = zip((*dispatch.views, "zero", "groups", *dispatch.params), _members(dispatch), strict=True)
    return tuple((name, data) for name, data in members if name not in dispatch.varying)


def _members(dispatch: Dispatch) -> list[bytes]:
    """Those of the Params struct in frame.wgsl."""
    members = []
    for view in dispatch.views.values():
        nb0, nb1, nb2, nb3 = view.nb  # the stride of a dimension of one is never used, and may not fit
        members.append(_VIEW.pack(*view.ne, nb0 & _LOW, nb1 & _LOW, nb2 & _LOW, nb3 & _LOW, view.offset % ALIGNMENT))
    for value in (0, dispatch.groups, *dispatch.params.values()):
        members.append(_FLOAT.pack(value) if isinstance(value, float) else _WORD.pack(value & _LOW))
    return members


def source(dispatch: Dispatch, arithmetic: Arithmetic) -> str:
    variables = {
        **vars(dispatch.variant),
        "threads": dispatch.threads,
        "types": {name: view.type for name, view in dispatch.views.items()},
        "scalars": {name: "f32" if isinstance(value, float) else "u32" for name, value in dispatch.params.items()},
        "known": {name: struct.unpack(f"<{len(data) // 4}I", data) for name, data in _known(dispatch)},
        "arithmetic": arithmetic,
    }
    return render(dispatch.shader, list(dispatch.views), variables)


def pack_params(dispatch: Dispatch) -> bytes:
    data = b"".join(_members(dispatch))
    return data + bytes(-len(data) % 16)
