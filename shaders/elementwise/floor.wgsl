// ggml_compute_forward_floor.
{{ use("libm/rounding") }}

fn op_floor(x: f32) -> f32 {
    return libm_floorf(x);
}
