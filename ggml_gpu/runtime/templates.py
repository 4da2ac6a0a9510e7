"""Rendering the WGSL in shaders/, which is templated with Jinja2."""

from pathlib import Path

import jinja2
import jinja2.runtime

from ggml_gpu.runtime import doubles

_PACKAGE = Path(__file__).parent.parent
# A wheel has the shaders inside the package, and a checkout has them beside it.
FOLDER = _PACKAGE / "shaders" if (_PACKAGE / "shaders" / "frame.wgsl").exists() else _PACKAGE.with_name("shaders")

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(FOLDER),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
)


def render(shader: str, bindings: list[str], variables: dict[str, object]) -> str:
    """The whole module for a kernel. `bindings` names its views, in the order in which they are bound."""

    def binding(name: str, element: str = "u32") -> str:
        # All are writable, because wgpu refuses a buffer that one dispatch binds both ways.
        return f"@group(0) @binding({bindings.index(name) + 1}) var<storage, read_write> {name}: array<{element}>;"

    used = set()

    @jinja2.pass_context
    def use(context: jinja2.runtime.Context, name: str) -> str:
        """Includes a file, unless the shader has it already."""
        if name in used:
            return ""
        used.add(name)
        return _TEMPLATES.get_template(f"{name}.wgsl").render(context.get_all())

    frame = _TEMPLATES.get_template("frame.wgsl")
    return frame.render(variables, shader=f"{shader}.wgsl", binding=binding, use=use, doubles=doubles)
