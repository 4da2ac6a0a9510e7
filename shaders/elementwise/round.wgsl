// ggml_compute_forward_round.
{{ use("libm/rounding") }}

fn op_round(x: f32) -> f32 {
    return libm_roundf(x);
}
