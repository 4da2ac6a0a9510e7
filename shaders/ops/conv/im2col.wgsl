// ggml_compute_forward_im2col and im2col_3d: each patch becomes a row.
{% from "access.wgsl" import encoder with context %}
{% include "ops/conv/patches.wgsl" %}
{% include "ops/generate/each.wgsl" %}

fn bits_at(index: vec4u) -> u32 {
    return {{ encoder(types.out) }}(element_at(corner_of(index.y, index.z) + tap_of(index.x)));
}
