// ggml_compute_forward_hardswish.
{{ use("elementwise/hardsigmoid") }}

fn op_hardswish(x: f32) -> f32 {
    return exact_mul(x, op_hardsigmoid(x));
}
