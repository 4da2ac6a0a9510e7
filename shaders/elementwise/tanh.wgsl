// ggml_compute_forward_tanh.
{{ use("libm/" ~ libm ~ "/tanhf") }}

fn op_tanh(x: f32) -> f32 {
    return libm_tanhf(x);
}
