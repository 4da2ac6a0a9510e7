// ggml_compute_forward_sigmoid.
{{ use("libm/expf") }}

fn op_sigmoid(x: f32) -> f32 {
    return exact_div(1.0, fast_add(libm_expf(negate(x)), 1.0));
}
