// ggml_compute_forward_rms_norm, one workgroup to a row.
{% include "ops/row.wgsl" %}
{% include "ops/scale_row.wgsl" %}
{% include "ops/rms_scale.wgsl" %}

fn rms_element(row: u32, i: u32) -> f32 {
    return element(row, i);
}

fn run(group: u32, thread: u32) {
    let index = row_index(group);
    scale_row(thread, index, false, 0.0, rms_scale(thread, address(params.a, index), params.a.ne.x, params.eps));
}
