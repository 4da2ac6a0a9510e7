// ggml_vec_swiglu_f32.
{{ use("elementwise/silu") }}

fn op_swiglu(x: f32, y: f32, in_tail: bool) -> f32 {
    return exact_mul(op_silu(x, in_tail), y);
}
