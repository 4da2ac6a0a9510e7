// quantize_row_q2_0_ref: the largest size, and codes of roundf(x / size) + 1.
{{ use("libm/rounding") }}

fn quantize() {
    let size = absolute(signed_peak(0u, UNIT));
    let factor = inverse_or_zero(size);
    put_bits(0u, 0u, to_half(size));
    for (var i = 0u; i < UNIT; i++) {
        let whole = bitcast<i32>(to_i32(libm_roundf(exact_mul(x[i], factor))));
        put_field(2u, 2u, 1u, i, u32(clamp(whole + 1, 0, 3)));
    }
}
