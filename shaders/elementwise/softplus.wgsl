// ggml_compute_forward_softplus.
{{ use("libm/expf") }}
{{ use("libm/" ~ libm ~ "/log1pf") }}

fn op_softplus(x: f32) -> f32 {
    return select(libm_log1pf(libm_expf(x)), x, greater(x, 20.0));
}
