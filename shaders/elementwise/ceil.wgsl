// ggml_compute_forward_ceil.
{{ use("libm/rounding") }}

fn op_ceil(x: f32) -> f32 {
    return libm_ceilf(x);
}
