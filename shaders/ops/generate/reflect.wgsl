// ggml_compute_forward_pad_reflect_1d: a row is mirrored in its first and its last element.
{% from "access.wgsl" import bits_input with context %}
{% include "ops/generate/each.wgsl" %}
{{ bits_input("a") }}

fn bits_at(index: vec4u) -> u32 {
    let last = i32(params.a.ne.x) - 1;
    let column = last - abs(last - abs(i32(index.x) - i32(params.left)));
    return a_load_bits(address(params.a, vec4u(u32(column), index.yzw)));
}
