// ggml_compute_forward_rms_norm, one workgroup to a row: f32 squares are summed in order in f64, and the row is
// multiplied by 1 / sqrt(their mean + eps).
{{ use("ops/row") }}
{{ use("ops/scale_row") }}
{{ use("ops/rms_scale", load="element", load4=none, batch=4) }}

fn kernel(group: u32, thread: u32) {
    let index = row_index(group);
    scale_row(thread, index, false, 0.0, rms_scale(thread, address(params.a, index), params.a.ne.x, params.eps));
}
