// ggml_compute_forward_sqr.
fn op_sqr(x: f32) -> f32 {
    return exact_mul(x, x);
}
