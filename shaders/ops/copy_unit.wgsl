// What the copying kernels share: moving UNIT neighbours of a row of `a` to `out`, and converting them through f32.
// A unit is one element, four that make whole words, or a block of a quantized `out`.
{{ use("arith/formats") }}

const UNIT = {{ unit }}u;

{% if types.a.block > 1 %}
{{ use("quant/values") }}
fn element_value(row: u32, element: u32) -> f32 { return dequantize(row, element); }
{% else %}
{{ use("view/load", view="a") }}
fn element_value(row: u32, element: u32) -> f32 { return a_load(row + element * params.a.nb.x); }
{% endif %}

{% if types.out.block > 1 %}
{{ use("ops/from_float/block") }}
{% else %}
{{ use("view/convert", view="out") }}
fn element_bits(row: u32, element: u32) -> u32 {
{% if types.a == types.out %}
    return a_load_bits(row + element * params.a.nb.x);
{% else %}
    return out_encode(element_value(row, element));
{% endif %}
}

alias Unit = vec4u;

fn read_unit(row: u32, first: u32) -> Unit {
    var bits: Unit;
{% for i in range(unit) %}
    bits[{{ i }}] = element_bits(row, first + {{ i }}u);
{% endfor %}
    return bits;
}

{% if unit == 4 %}
{{ use("view/store_quad") }}
fn write_unit(at: u32, bits: Unit) { out_store_quad(at, bits); }
{% else %}
{{ use("view/store_bits") }}
fn write_unit(at: u32, bits: Unit) { out_store_bits(at, bits.x); }
{% endif %}
{% endif %}

// The index of the first element of a thread's unit.
fn unit_index(group: u32, thread: u32, ne: vec4u) -> vec4u {
    return unravel(group * THREADS + thread, vec4u(ne.x / UNIT, ne.yzw)) * vec4u(UNIT, 1u, 1u, 1u);
}

fn unit_of(index: vec4u) -> Unit {
    return read_unit(address(params.a, vec4u(0u, index.yzw)), index.x);
}

fn put_unit(index: vec4u, unit: Unit) {
    write_unit(address(params.out, vec4u(index.x / {{ types.out.block }}u, index.yzw)), unit);
}
