// What Q3_K and Q6_K share: codes from -CODE_LIMIT to CODE_LIMIT - 1,
// and a least-squares scale in which x has the weight x^2.
{{ use("ops/from_float/parts") }}
const PART = 16u;

fn nearest_code(value: f32) -> i32 {
    return clamp(nearest_by_adding(value), -CODE_LIMIT, CODE_LIMIT - 1);
}

// An element's share of the two sums whose quotient is the scale.
fn share(i: u32, code: i32) -> vec2f {
    let weight = exact_mul(x[i], x[i]);
    return vec2f(product3(weight, x[i], from_int(code)), product3(weight, from_int(code), from_int(code)));
}

fn plus(a: vec2f, b: vec2f) -> vec2f {
    return vec2f(exact_add(a.x, b.x), exact_add(a.y, b.y));
}

fn sums_with(first: u32, factor: f32) -> vec2f {
    var sums = vec2f();
    for (var i = first; i < first + no_unroll(PART); i++) {
        sums = plus(sums, share(i, nearest_code(exact_mul(factor, x[i]))));
    }
    return sums;
}

fn code_with(first: u32, factor: f32) {
    for (var i = first; i < first + no_unroll(PART); i++) {
        codes[i] = nearest_code(exact_mul(factor, x[i])) + CODE_LIMIT;
    }
}

// The type defines fitted_scale(first, extreme), which also sets the part's codes.
fn fit_parts() {
    for (var part = 0u; part < PARTS; part++) {
        let extreme = signed_max(part * PART, PART);
        if (!greater(NEGLIGIBLE, absolute(extreme))) {
            scales[part] = fitted_scale(part * PART, extreme);
        }
    }
}

// Stores d, the scales' own f16 scale, which ends the block, and gives it as stored.
fn put_block_scale(factor: f32) -> f32 {
    let bits = to_half(exact_div(1.0, factor));
    put_bits(OUT_SIZE - 2u, 0u, bits);
    return from_half(bits);
}
