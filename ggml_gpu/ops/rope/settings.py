"""The parameters of a rope."""

from typing import NamedTuple

from ggml_gpu.core.enums import ROPE_MODES
from ggml_gpu.core.graph import Node
from ggml_gpu.core.types import F32
from ggml_gpu.core.view import View

FORMAT = "5i6f5i"


class Settings(NamedTuple):
    """ggml's op_params."""

    n_past: int
    n_dims: int
    mode: int
    untruncated: int
    n_ctx_orig: int
    freq_base: float
    freq_scale: float
    ext_factor: float
    attn_factor: float
    beta_fast: float
    beta_slow: float
    section0: int
    section1: int
    section2: int
    section3: int
    n_offs: int

    @staticmethod
    def of(node: Node) -> "Settings":
        return Settings(*node.unpack(FORMAT))

    @property
    def sections(self) -> tuple[int, ...]:
        """Empty unless a token has four positions."""
        return (self.section0, self.section1, self.section2, self.section3) if self.mode & ROPE_MODES["mrope"] else ()

    @property
    def pairs(self) -> int:
        return self.n_dims if self.mode == ROPE_MODES["vision"] else self.n_dims // 2


def mistake_in(a: View, factors: View | None, settings: Settings) -> str | None:
    """What would make the CPU abort, or read past the end of an operand."""
    n_dims, n_offs, sections = settings.n_dims, settings.n_offs, settings.sections
    if settings.mode not in ROPE_MODES.values():
        return f"there is no mode {settings.mode}"
    if (n_dims | n_offs | a.ne[0]) % 2 or n_dims <= 0 or not 0 <= n_offs <= a.ne[0] - n_dims:
        return f"{n_dims} elements from {n_offs} on are not whole pairs within an even row, which has {a.ne[0]}"
    if settings.mode == ROPE_MODES["vision"] and (n_dims * 2 != a.ne[0] or n_offs):
        return "in vision mode, n_dims is half a row and there is no offset"
    if sections and (min(sections) < 0 or not any(sections[:3]) or sum(sections) > a.ne[0]):
        return f"the sections {list(sections)} do not divide a row of {a.ne[0]}"
    if factors and (factors.type != F32 or factors.ne[0] < settings.pairs):
        return f"the frequency factors must be {settings.pairs} of f32, not {factors}"
    return None
