// ggml_compute_forward_relu. -0 and NaN give +0.
fn op_relu(x: f32) -> f32 {
    return x86_max(x, from_bits(0u));
}
