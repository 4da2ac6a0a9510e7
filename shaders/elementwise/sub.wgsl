// ggml_compute_forward_sub: one IEEE operation in f32, whatever the types.
fn op_sub(x: f32, y: f32) -> f32 {
    return exact_sub(x, y);
}
