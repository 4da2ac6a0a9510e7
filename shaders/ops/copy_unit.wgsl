// What the copying kernels share: moving UNIT neighbours of a row of `a` to `out`, and converting them through f32.
// A unit is one element, four that make whole words, or a block of a quantized `out`.
// The file for `out`'s kind of type defines Unit, read_unit and write_unit.
{{ use("arith/formats") }}
{{ use("ops/from_float/block" if types.out.block > 1 else "ops/copy_elements") }}

const UNIT = {{ unit }}u;
const OUT_BLOCK = {{ types.out.block }}u;  // elements

{% if types.a.block > 1 %}
{{ use("quant/values") }}
fn element_value(row: u32, element: u32) -> f32 { return dequantize(row, element); }
{% else %}
{{ use("view/load", view="a") }}
fn element_value(row: u32, element: u32) -> f32 { return a_load(row + element * params.a.nb.x); }
{% endif %}

// The index of the first element of a thread's unit.
fn unit_index(group: u32, thread: u32, ne: vec4u) -> vec4u {
    return unravel(group * THREADS + thread, vec4u(ne.x / UNIT, ne.yzw)) * vec4u(UNIT, 1u, 1u, 1u);
}

fn unit_of(index: vec4u) -> Unit {
    return read_unit(address(params.a, vec4u(0u, index.yzw)), index.x);
}

fn put_unit(index: vec4u, unit: Unit) {
    write_unit(address(params.out, vec4u(index.x / OUT_BLOCK, index.yzw)), unit);
}
