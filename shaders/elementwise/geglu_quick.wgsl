// ggml_vec_geglu_quick_f32. F16 takes its gate from a table of f16 values.
{{ use("elementwise/gelu_quick") }}
{{ use("ops/stored_as") }}

fn op_geglu_quick(x: f32, y: f32, in_tail: bool) -> f32 {
    let gate = op_gelu_quick(x, in_tail);
    return exact_mul(select(gate, round_to_half(gate), STORED_AS_F16), y);
}
