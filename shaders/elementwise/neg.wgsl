// ggml_compute_forward_neg.
fn op_neg(x: f32) -> f32 {
    return negate(x);
}
