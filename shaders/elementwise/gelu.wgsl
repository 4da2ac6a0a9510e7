// ggml_vec_gelu_f32. It looks x up in a table of f16 values.
{{ use("libm/" ~ libm ~ "/tanhf") }}

// ggml_gelu_f32, in which the compiler fuses 1 + 0.044715 x x.
fn gelu_by_tanh(x: f32) -> f32 {
    let inner = fast_mul(fast_mul(x, 0.7978845608028654), fast_fma(fast_mul(x, 0.044715), x, 1.0));
    return exact_mul(exact_mul(x, 0.5), fast_add(libm_tanhf(inner), 1.0));
}

// An entry of that table. A kernel that has no view "gelu_table" works it out.
{% if "gelu_table" in types %}
{{ binding("gelu_table") }}
fn gelu_entry(half: u32) -> f32 {
    return from_half(gelu_table[params.gelu_table.start / 4u + half / 2u] >> (half % 2u * 16u));
}
{% else %}
fn gelu_entry(half: u32) -> f32 {
    return round_to_half(gelu_by_tanh(from_half(half)));
}
{% endif %}

fn op_gelu(x: f32) -> f32 {
{% if stored_as == "f32" %}
    let outside = magnitude(x) >= bitcast<u32>(10.0f) && !is_nan(x);
    return select(gelu_entry(to_half(x)), x86_max(x, from_bits(0u)), outside);
{% elif stored_as == "f16" %}
    return gelu_entry(to_half(x));
{% else %}
    return gelu_by_tanh(x);
{% endif %}
}
