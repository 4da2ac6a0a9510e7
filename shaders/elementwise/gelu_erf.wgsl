// ggml_vec_gelu_erf_f32.
{{ use("libm/" ~ libm ~ "/erff") }}

fn op_gelu_erf(x: f32) -> f32 {
    return exact_mul(exact_mul(x, 0.5), fast_add(libm_erff(fast_mul(x, 0.7071067811865476)), 1.0));
}
