// ggml_vec_leaky_relu_f32: the part of x above zero plus the slope times the part below, fused.
fn op_leaky_relu(x: f32, negative_slope: f32) -> f32 {
    return exact_fma(negative_slope, x86_min(x, from_bits(0u)), x86_max(x, from_bits(0u)));
}
