// ggml_compute_forward_repeat.
{% from "access.wgsl" import bits_input with context %}
{% include "ops/generate/each.wgsl" %}
{{ bits_input("a") }}

fn bits_at(index: vec4u) -> u32 {
    return a_load_bits(address(params.a, index % params.a.ne));
}
