// ggml_compute_forward_hardsigmoid. Its fmaxf turns NaN into 0.
fn op_hardsigmoid(x: f32) -> f32 {
    return x86_min(x86_max(fast_div(fast_add(x, 3.0), 6.0), from_bits(0u)), 1.0);
}
