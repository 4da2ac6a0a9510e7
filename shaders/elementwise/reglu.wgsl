// ggml_vec_reglu_f32. Unless x > 0 it gives +0, whatever y is.
fn op_reglu(x: f32, y: f32) -> f32 {
    return select(from_bits(0u), exact_mul(x, y), greater(x, 0.0));
}
