// quantize_row_q2_0_ref: amax, the largest magnitude, and codes of roundf(x / amax) + 1.
{{ use("libm/rounding") }}

fn quantize() {
    let amax = absolute(signed_max(0u, UNIT));
    let factor = inverse_or_zero(amax);
    put_bits(0u, 0u, to_half(amax));
    for (var i = 0u; i < UNIT; i++) {
        let whole = bitcast<i32>(to_i32(libm_roundf(exact_mul(x[i], factor))));
        put_field(2u, 2u, 1u, i, u32(clamp(whole + 1, 0, 3)));
    }
}
