// ggml_compute_forward_log.
{{ use("libm/logf") }}

fn op_log(x: f32) -> f32 {
    return libm_logf(x);
}
