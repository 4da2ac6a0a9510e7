// ggml_compute_forward_add_id: each row of `a` plus the row of `b` that is numbered for it, if there is one.
{% from "access.wgsl" import float_input with context %}
{% include "ops/generate/each.wgsl" %}
{% include "ops/row_number.wgsl" %}
{{ float_input("a") }}
{{ float_input("b") }}

fn bits_at(index: vec4u) -> u32 {
    let row = row_number(index);
    var sum = a_load(address(params.a, index));
    if (row < params.b.ne.y) {
        sum = exact_add(sum, b_load(address(params.b, vec4u(index.x, row, 0u, 0u))));
    }
    return bitcast<u32>(sum);
}
