// ggml_compute_forward_trunc.
{{ use("libm/rounding") }}

fn op_trunc(x: f32) -> f32 {
    return libm_truncf(x);
}
