// ggml_compute_forward_exp.
{{ use("libm/expf") }}

fn op_exp(x: f32) -> f32 {
    return libm_expf(x);
}
