// ggml_compute_forward_step.
fn op_step(x: f32) -> f32 {
    return select(0.0f, 1.0f, greater(x, 0.0));
}
