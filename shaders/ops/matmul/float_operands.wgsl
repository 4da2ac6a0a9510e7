// Reading the operands of a float product. `b` has rows, or else a convolution's patches.
{{ use("view/load", view="a") }}
{{ use("ops/conv/b_patches" if patches else "ops/matmul/b_rows") }}

// The CPU first converts b to the type that its vec_dot takes.
const B_TO_BF16 = {{ (types.a.name, types.b.name) == ("bf16", "f32") }};
const B_TO_HALF = {{ lanes.halve if lanes else false }};

// If every product is a multiple of 2^-126, so is every sum, and none is subnormal. An f16 or f8 is a multiple
// of 2^-24. An f32 of at least 2^e is a multiple of 2^(e - 23), and such a bf16 of 2^(e - 7).
// So this e will do for both operands, and an f16 or f8 `a` needs no guard.
const A_NEEDS_GUARD = {{ types.a.name in ("f32", "bf16") }};
const LEAST_EXPONENT = {{ {"f32": -40, "bf16": -56}.get(types.a.name, -79) }};

// Only tinyBLAS's padded step reads past K, and finds zeros.
fn a_at(start: u32, k: u32) -> f32 {
    return select(0.0, a_load(start + min(k, params.k - 1u) * params.a.nb.x), k < params.k);
}

fn b_at(start: u32, k: u32) -> f32 {
    return b_converted(b_element(start, k));
}

fn b_converted(value: f32) -> f32 {
    if (B_TO_BF16) {
        return from_bf16(to_bf16(value));
    }
    if (B_TO_HALF) {
        return round_to_half(value);
    }
    return value;
}

fn a_guarded(x: f32) -> f32 {
    return select(x, guarded(x, LEAST_EXPONENT), A_NEEDS_GUARD);
}

fn b_guarded(v: f32) -> f32 {
    return guarded(v, LEAST_EXPONENT);
}
