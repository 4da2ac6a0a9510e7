// Reading the operands of a float product.
{% from "access.wgsl" import float_input with context %}
{{ float_input("a") }}
{{ float_input("b") }}

// Only tinyBLAS's padded step reads past K, and finds zeros.
fn a_at(start: u32, k: u32) -> f32 {
    return select(0.0, a_load(start + min(k, params.k - 1u) * params.a.nb.x), k < params.k);
}

fn b_at(start: u32, k: u32) -> f32 {
    let value = select(0.0, b_load(start + min(k, params.k - 1u) * params.b.nb.x), k < params.k);
    return {{ "round_to_half(value)" if lanes and lanes.halve else "value" }};
}

// If every product is a multiple of 2^-126, so is every sum, and none is subnormal.
// An f16 is a multiple of 2^-24, and an f32 of at least 2^e is a multiple of 2^(e - 23).
fn a_guarded(x: f32) -> f32 {
    return {{ "x" if types.a.name == "f16" else "poison_below(x, -40)" }};
}

fn b_guarded(v: f32) -> f32 {
    return poison_below(v, {{ -79 if types.a.name == "f16" else -40 }});
}
