// What quantize_row_tq1_0_ref and _tq2_0_ref share: amax, the largest magnitude, ends the block,
// and a code is lroundf(x / amax) + 1.
{{ use("libm/rounding") }}

// Gives the inverse. A NaN makes the running maximum start again.
fn put_amax() -> f32 {
    var amax = 0.0;
    for (var i = 0u; i < UNIT; i++) {
        amax = x86_max(amax, absolute(x[i]));
    }
    put_bits(OUT_SIZE - 2u, 0u, to_half(amax));
    return inverse_or_zero(amax);
}

// Only the low byte is right: the CPU rounds to 64 bits, and the products beyond 2^31 all end in zeros.
fn trit(i: u32, factor: f32) -> u32 {
    return to_i32(libm_roundf(exact_mul(x[i], factor))) + 1u;
}
