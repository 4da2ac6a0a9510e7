"""Rendering the WGSL in shaders/, which is templated with Jinja2. docs/arithmetic.md says what templates can call."""

import functools
import re
import textwrap
from collections.abc import Callable
from pathlib import Path

import jinja2

from ggml_gpu.runtime import doubles

_PACKAGE = Path(__file__).parent.parent
# A wheel has the shaders inside the package, and a checkout has them beside it.
FOLDER = _PACKAGE / "shaders" if (_PACKAGE / "shaders" / "frame.wgsl").exists() else _PACKAGE.with_name("shaders")

# With no loader, Jinja's own include and import fail, which leaves `use` as the only way to another file.
_JINJA = jinja2.Environment(
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: str(value).lower() if isinstance(value, bool) else value,
)
_TEMPLATE_TAG = re.compile(r"\{[{%#]")
_BLANK_LINES = re.compile(r"\n(?: *\n){2,}")
_COMMENT_LINE = re.compile(r"^ *//.*\n", re.MULTILINE)


def render(shader: str, bindings: list[str], variables: dict[str, object]) -> str:
    """The whole module for a kernel. `bindings` names its views, in the order in which they are bound."""
    module = _Module(bindings, {**variables, "shader": shader})
    module.use("frame")
    return "\n".join(module.sections)


@functools.cache
def _load(file: str) -> jinja2.Template | str:
    """Plain WGSL stays a string, because compiling templates is most of what rendering costs."""
    text = (FOLDER / f"{file}.wgsl").read_text(encoding="utf-8")
    if not _TEMPLATE_TAG.search(text):
        return text
    return jinja2.Template.from_code(_JINJA, _JINJA.compile(text, file, str(FOLDER / f"{file}.wgsl")), _JINJA.globals)


class _Module:
    """A shader as it is rendered: one section for each file, after those of the files that it uses."""

    def __init__(self, bindings: list[str], variables: dict[str, object]) -> None:
        self.sections: list[str] = []
        self._bindings = bindings
        self._variables = variables
        self._used: set[str] = set()

    def use(self, file: str, with_fast_copy: bool = False, **arguments: object) -> str:
        """Adds a file, once for each set of arguments. It sees those and the kernel's variables, not its user's."""
        title = ", ".join([f"{file}.wgsl", *(f"{name}={value}" for name, value in sorted(arguments.items()))])
        if title not in self._used:
            self._used.add(title)
            text = _load(file)
            if not isinstance(text, str):
                functions = {"use": self.use, "binding": self.binding, "repeat": self.repeat, "doubles": doubles}
                text = _BLANK_LINES.sub("\n\n", text.render(self._variables, **functions, **arguments))
            self._add(title, text)
            if with_fast_copy:
                self._add(f"{title}, in fast arithmetic", _COMMENT_LINE.sub("", text).replace("exact_", "fast_"))
        return ""

    def _add(self, title: str, text: str) -> None:
        self.sections.append(f"// ---- {title}\n{text.strip()}\n")

    def binding(self, name: str, element: str = "u32") -> str:
        # All are writable, because wgpu refuses a buffer that one dispatch binds both ways.
        number = self._bindings.index(name) + 1
        return f"@group(0) @binding({number}) var<storage, read_write> {name}: array<{element}>;"

    def repeat(self, name: str, count: int, caller: Callable[[], str]) -> str:
        """A loop of a fixed count. If the kernel's `unroll` is set it is unrolled, and its indices are constants."""
        body = caller()
        margin = body[: len(body) - len(body.lstrip(" "))]
        if self._variables["unroll"]:
            openings = [f"{{ let {name} = {index}u;" for index in range(count)]
        else:
            openings = [f"for (var {name} = 0u; {name} < {count}u; {name}++) {{"]
        body = textwrap.indent(body, "    ")
        return "".join(f"{margin}{opening}\n{body}{margin}}}\n" for opening in openings)
