// Reading the operands of a float product.
{{ use("view/load", view="a") }}
{% if patches %}
{{ use("ops/conv/patches") }}
{% else %}
{{ use("view/load", view="b") }}
{% endif %}

// Only tinyBLAS's padded step reads past K, and finds zeros.
fn a_at(start: u32, k: u32) -> f32 {
    return select(0.0, a_load(start + min(k, params.k - 1u) * params.a.nb.x), k < params.k);
}

// A row of b starts at a byte, or if it is a patch, at its number.
fn b_at(start: u32, k: u32) -> f32 {
{% if patches %}
    let corner = corner_of(start % params.b.ne.y, start / params.b.ne.y);
    return b_converted(element_at(corner + select(NO_TAP, tap_of(k), k < params.k)));
{% else %}
    return b_converted(select(0.0, b_load(start + min(k, params.k - 1u) * params.b.nb.x), k < params.k));
{% endif %}
}

fn b_converted(value: f32) -> f32 {
{% if (types.a.name, types.b.name) == ("bf16", "f32") %}
    return from_bf16(to_bf16(value));
{% else %}
    return {{ "round_to_half(value)" if lanes and lanes.halve else "value" }};
{% endif %}
}

// If every product is a multiple of 2^-126, so is every sum, and none is subnormal. An f16 or f8 is a multiple
// of 2^-24. An f32 of at least 2^e is a multiple of 2^(e - 23), and such a bf16 of 2^(e - 7).
{% set a_least, b_least = {"f32": (-40, -40), "bf16": (-56, -56)}.get(types.a.name, (none, -79)) %}
fn a_guarded(x: f32) -> f32 {
    return {{ "guarded(x, %d)" % a_least if a_least else "x" }};
}

fn b_guarded(v: f32) -> f32 {
    return guarded(v, {{ b_least }});
}
