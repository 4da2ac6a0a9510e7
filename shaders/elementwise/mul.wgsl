// ggml_compute_forward_mul: one IEEE operation in f32, whatever the types.
fn op_mul(x: f32, y: f32) -> f32 {
    return exact_mul(x, y);
}
