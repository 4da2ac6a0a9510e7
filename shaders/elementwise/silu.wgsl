// ggml_vec_silu_f32. Whole vectors take ggml's exp, and the tail takes libm's.
{{ use("libm/expf") }}
{{ use("arith/vexp") }}

fn op_silu(x: f32, in_tail: bool) -> f32 {
    var power: f32;
    if (in_tail) {
        power = libm_expf(negate(x));
    } else {
        power = vector_exp(negate(x));
    }
    return exact_div(x, fast_add(power, 1.0));
}
