// quantize_row_{q4,q5}_{0,1}_ref: 32 codes in even steps, either around zero or up from the minimum.
// The block is an f16 step, the f16 minimum if it has one, the fifth bits if it has them, and the nibbles.

// Codes are cast to a byte before they are limited, so one that is not finite becomes 0.
fn put_code(header: u32, levels: u32, i: u32, scaled: f32) {
    let code = bitcast<u32>(min(signed_byte(to_i32(scaled)), i32(levels) - 1));
    if (levels == 32u) {
        put_field(header, 1u, 1u, i, code >> 4u);
    }
    put_field(header + select(0u, 4u, levels == 32u), 4u, 16u, i, code);
}

fn quantize_around_zero(levels: u32) {
    let middle = f32(levels / 2u);
    let step = exact_div(signed_max(0u, 32u), -middle);
    let factor = inverse_or_zero(step);
    put_bits(0u, 0u, to_half(step));
    for (var i = 0u; i < no_unroll(32u); i++) {
        put_code(2u, levels, i, exact_add(exact_mul(x[i], factor), middle + 0.5));
    }
}

fn quantize_from_minimum(levels: u32) {
    var low = from_bits(INFINITY - 1u);
    var high = negate(low);
    for (var i = 0u; i < no_unroll(32u); i++) {
        low = x86_min(x[i], low);
        high = x86_max(x[i], high);
    }
    let step = exact_div(exact_sub(high, low), f32(levels - 1u));
    let factor = inverse_or_zero(step);
    put_bits(0u, 0u, to_half(step));
    put_bits(2u, 0u, to_half(low));
    for (var i = 0u; i < no_unroll(32u); i++) {
        put_code(4u, levels, i, exact_add(exact_mul(exact_sub(x[i], low), factor), 0.5));
    }
}
