// Converts between f32 and the low bits of a word, for the type of `view`.
{% set format = {"f16": "half", "bf16": "bf16", "f8_e4m3": "f8", "i32": "i32"}.get(types[view].name) %}
{{ use("arith/formats") }}

fn {{ view }}_decode(bits: u32) -> f32 { return {{ "from_" ~ format if format else "bitcast<f32>" }}(bits); }
fn {{ view }}_encode(value: f32) -> u32 { return {{ "to_" ~ format if format else "bitcast<u32>" }}(value); }
