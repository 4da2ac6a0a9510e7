// quantize_row_mxfp4_ref: the scale is the power of two floorf(log2f(max|x|)) - 2, whose exponent wraps to a byte.
{{ use("ops/from_float/fp4") }}

// Just below a power of two, log2f rounds up to a whole number. The first term of its series says when.
fn floor_of_log2f(value: f32) -> i32 {
    let parts = unpack(value);
    let above = parts.exponent - 126;
    let short_by = exact_mul(from_int(i32(0x1000000u - parts.mantissa)), 1.4426950408889634 / 16777216.0);
    return above - i32(!equal(exact_sub(from_int(above), short_by), from_int(above)));
}

fn quantize() {
    let amax = absolute(signed_max(0u, UNIT));
    let exponent = select(bitcast<u32>(floor_of_log2f(amax) + 125) & 0xffu, 0u, magnitude(amax) % INFINITY == 0u);
    let half_scale = from_bits(select((exponent - 1u) << 23u, 0x200000u << exponent, exponent < 2u));
    put_bits(0u, 0u, exponent);
    for (var i = 0u; i < UNIT; i++) {
        put_field(1u, 4u, 16u, i, nearest_fp4(x[i], half_scale));
    }
}
