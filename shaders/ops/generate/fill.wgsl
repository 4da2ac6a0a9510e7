// ggml_compute_forward_fill.
{% from "access.wgsl" import encoder with context %}
{% include "ops/generate/each.wgsl" %}
{{ use("arith/formats") }}

fn bits_at(index: vec4u) -> u32 {
    return {{ encoder(types.out) }}(params.value);
}
