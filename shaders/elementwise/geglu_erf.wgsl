// ggml_vec_geglu_erf_f32.
{{ use("elementwise/gelu_erf") }}

fn op_geglu_erf(x: f32, y: f32) -> f32 {
    return exact_mul(op_gelu_erf(x), y);
}
