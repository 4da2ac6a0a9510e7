// ggml_compute_forward_cos.
{{ use("libm/sincosf") }}

fn op_cos(x: f32) -> f32 {
    return libm_sincosf(x).y;
}
