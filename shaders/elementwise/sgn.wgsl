// ggml_compute_forward_sgn. Both zeros and NaN give +0.
fn op_sgn(x: f32) -> f32 {
    return select(with_sign_of(x, 1.0), 0.0, magnitude(x) == 0u || is_nan(x));
}
