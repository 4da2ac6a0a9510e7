// ggml_vec_gelu_f32. It looks x up in a table of f16 values, whose entry is worked out here.
{{ use("arith/tanhf") }}

// ggml_gelu_f32, in which the compiler fuses 1 + 0.044715 x x.
fn gelu_by_tanh(x: f32) -> f32 {
    let inner = fast_mul(fast_mul(x, 0.7978845608028654), fast_fma(fast_mul(x, 0.044715), x, 1.0));
    return exact_mul(exact_mul(x, 0.5), fast_add(libm_tanhf(inner), 1.0));
}

fn op_gelu(x: f32) -> f32 {
{% if stored_as == "f32" %}
    let entry = round_to_half(gelu_by_tanh(round_to_half(x)));
    let outside = magnitude(x) >= bitcast<u32>(10.0f) && !is_nan(x);
    return select(entry, x86_max(x, from_bits(0u)), outside);
{% elif stored_as == "f16" %}
    return round_to_half(gelu_by_tanh(x));
{% else %}
    return gelu_by_tanh(x);
{% endif %}
}
