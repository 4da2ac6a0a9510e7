// ggml_compute_forward_abs.
fn op_abs(x: f32) -> f32 {
    return absolute(x);
}
