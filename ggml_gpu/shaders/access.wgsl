{# Macros that bind a view and define functions to read or write its elements by byte address. #}

{# Defines NAME_load(at) -> f32. #}
{% macro float_input(name) %}
{{ binding(name) }}
fn {{ name }}_load(at: u32) -> f32 {
{% if types[name].name == "f16" %}
    return from_half({{ name }}[at / 4u] >> ((at & 2u) * 8u));
{% else %}
    return bitcast<f32>({{ name }}[at / 4u]);
{% endif %}
}
{% endmacro %}

{# Defines out_store_bits(at, bits). Elements smaller than a word share it with other threads' elements. #}
{% macro bits_output() %}
{% if types.out.size == 4 %}
{{ binding("out") }}
fn out_store_bits(at: u32, bits: u32) {
    out[at / 4u] = bits;
}
{% else %}
{{ binding("out", "atomic<u32>") }}
fn out_store_bits(at: u32, bits: u32) {
    let shift = (at & 3u) * 8u;
    let mask = {{ 256 ** types.out.size - 1 }}u << shift;
    atomicAnd(&out[at / 4u], ~mask);
    atomicOr(&out[at / 4u], (bits << shift) & mask);
}
{% endif %}
{% endmacro %}

{# Defines out_store(at, value). #}
{% macro float_output() %}
{{ bits_output() }}
fn out_store(at: u32, value: f32) {
    out_store_bits(at, {{ "to_half" if types.out.name == "f16" else "bitcast<u32>" }}(value));
}
{% endmacro %}
