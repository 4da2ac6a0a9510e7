// ggml_vec_geglu_f32. From -10 down, F32 gives +0 whatever y is.
{{ use("elementwise/gelu") }}
{{ use("ops/stored_as") }}

fn op_geglu(x: f32, y: f32) -> f32 {
    let cut_off = STORED_AS_F32 && rank(x) <= rank(-10.0) && !is_nan(x);
    return select(exact_mul(op_gelu(x), y), from_bits(0u), cut_off);
}
