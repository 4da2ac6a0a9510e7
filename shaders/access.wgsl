{# Macros that bind a view and define functions to read or write its elements by byte address. #}

{% set FORMATS = {"f16": "half", "bf16": "bf16", "f8_e4m3": "f8", "i32": "i32"} %}
{# The names of the functions that turn the low bits of a word into an f32, and back. #}
{% macro decoder(type) %}{{ "from_" ~ FORMATS[type.name] if type.name in FORMATS else "bitcast<f32>" }}{% endmacro %}
{% macro encoder(type) %}{{ "to_" ~ FORMATS[type.name] if type.name in FORMATS else "bitcast<u32>" }}{% endmacro %}

{# Defines NAME_load_bits(at) -> u32, whose low bits are the element. #}
{% macro bits_input(name) %}
{{ binding(name) }}
fn {{ name }}_load_bits(at: u32) -> u32 {
    return {{ name }}[at / 4u] >> ((at & {{ -types[name].size % 4 }}u) * 8u);
}
{% endmacro %}

{# Defines NAME_load(at) -> f32 as well. #}
{% macro float_input(name) %}
{{ use("arith/formats") }}
{{ bits_input(name) }}
fn {{ name }}_load(at: u32) -> f32 {
    return {{ decoder(types[name]) }}({{ name }}_load_bits(at));
}
{% endmacro %}

{# Defines out_store_bits(at, bits). Elements smaller than a word share it with other threads' elements. #}
{% macro bits_output(size=types.out.size) %}
{% if size == 4 %}
{{ binding("out") }}
fn out_store_bits(at: u32, bits: u32) {
    out[at / 4u] = bits;
}
{% else %}
{{ binding("out", "atomic<u32>") }}
fn out_store_bits(at: u32, bits: u32) {
    let shift = (at & 3u) * 8u;
    let mask = {{ 256 ** size - 1 }}u << shift;
    atomicAnd(&out[at / 4u], ~mask);
    atomicOr(&out[at / 4u], (bits << shift) & mask);
}
{% endif %}
{% endmacro %}

{# Defines out_store(at, value) as well. #}
{% macro float_output() %}
{{ use("arith/formats") }}
{{ bits_output() }}
fn out_store(at: u32, value: f32) {
    out_store_bits(at, {{ encoder(types.out) }}(value));
}
{% endmacro %}

{# Defines out_store_quad(at, bits), which needs no atomics: four elements, at a multiple of their size together. #}
{% macro quad_output() %}
{{ binding("out", {4: "vec4u", 2: "vec2u", 1: "u32"}[types.out.size]) }}
fn out_store_quad(at: u32, bits: vec4u) {
{% if types.out.size == 4 %}
    out[at / 16u] = bits;
{% elif types.out.size == 2 %}
    out[at / 8u] = (bits.xz & vec2u(0xffffu)) | (bits.yw << vec2u(16u));
{% else %}
    out[at / 4u] = pack4xU8(bits);
{% endif %}
}
{% endmacro %}
