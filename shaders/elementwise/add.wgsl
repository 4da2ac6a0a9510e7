// ggml_compute_forward_add: one IEEE operation in f32, whatever the types.
fn op_add(x: f32, y: f32) -> f32 {
    return exact_add(x, y);
}
