"""A dispatch: what planning gives and the runtime takes. docs/internals.md says how its fields appear in WGSL."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field

from ggml_gpu.core.view import View

ALIGNMENT = 256  # of a binding's offset; no adapter needs more
OUT = ("out",)  # what most dispatches write

Views = Mapping[str, View]
Params = Mapping[str, int | float]


@dataclass(frozen=True)
class Variant:
    """A shader and the choices that are compiled into it. The fields of a subclass are the template's variables."""

    shader: str  # its file in shaders/, less the suffix
    _: KW_ONLY
    # Whether a workgroup first leaves out the routines for rare values, and repeats its work only if it met one.
    # Such a kernel must not overwrite what it reads.
    speculative: bool = False


@dataclass(slots=True)
class Dispatch:
    variant: Variant
    groups: int
    threads: int
    views: Views  # by their names in the shader
    writes: tuple[str, ...]  # the names of the views that it may change. It only reads the others
    params: Params = field(default_factory=dict)  # read at run time, so that a new length compiles nothing
    _: KW_ONLY
    # Whether it only fills scratch from its other views, and so can be skipped while that scratch holds its result.
    reusable: bool = False
    # If set, the kernel is specialized: the shapes of its views, its params and "groups" are compiled in,
    # except for those named here. A token's short kernels would spend much of their time fetching and dividing them.
    varying: tuple[str, ...] | None = None

    @property
    def shader(self) -> str:
        return self.variant.shader

    @property
    def read(self) -> list[View]:
        return [view for name, view in self.views.items() if name not in self.writes]

    @property
    def written(self) -> list[View]:
        return [self.views[name] for name in self.writes]


Plan = Iterator[Dispatch]
