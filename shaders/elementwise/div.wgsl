// ggml_compute_forward_div: one IEEE operation in f32, whatever the types.
fn op_div(x: f32, y: f32) -> f32 {
    return exact_div(x, y);
}
