// ggml_vec_gelu_quick_f32. Whole vectors divide x, and the tail multiplies it by a reciprocal.
{{ use("arith/vexp") }}
{{ use("elementwise/sigmoid") }}

fn op_gelu_quick(x: f32, in_tail: bool) -> f32 {
    let power = fast_mul(x, -1.702);
    if (in_tail) {
        return exact_mul(x, op_sigmoid(negate(power)));
    }
    return exact_div(x, fast_add(vector_exp(power), 1.0));
}
