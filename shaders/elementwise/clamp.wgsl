// ggml_compute_forward_clamp: the upper bound first, so NaN becomes it.
fn op_clamp(x: f32, low: f32, high: f32) -> f32 {
    return x86_max(x86_min(x, high), low);
}
