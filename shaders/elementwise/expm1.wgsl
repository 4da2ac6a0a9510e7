// ggml_compute_forward_expm1, which calls expf and not expm1f.
{{ use("libm/expf") }}

fn op_expm1(x: f32) -> f32 {
    return fast_sub(libm_expf(x), 1.0);
}
