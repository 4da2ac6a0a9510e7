// ggml_compute_forward_sin.
{{ use("libm/sincosf") }}

fn op_sin(x: f32) -> f32 {
    return libm_sincosf(x).x;
}
