// ggml_compute_forward_sqrt.
fn op_sqrt(x: f32) -> f32 {
    return exact_sqrt(x);
}
