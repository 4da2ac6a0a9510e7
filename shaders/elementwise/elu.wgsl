// ggml_compute_forward_elu.
{{ use("libm/" ~ libm ~ "/expm1f") }}

fn op_elu(x: f32) -> f32 {
    return select(libm_expm1f(x), x, greater(x, 0.0));
}
