// An input `view` that a dispatch may lack. Kernels read it only under `if (HAS_NAME)`, through NAME_view().
const HAS_{{ view | upper }} = {{ view in types }};
{% if view in types %}
{{ use("view/load", view=view) }}
fn {{ view }}_view() -> View { return params.{{ view }}; }
{% else %}
fn {{ view }}_view() -> View { return View(); }
fn {{ view }}_load_bits(at: u32) -> u32 { return 0u; }
fn {{ view }}_load(at: u32) -> f32 { return 0.0; }
{% endif %}
