// quantize_row_iq4_xs_ref: d, the high and the low bits of 6-bit scales stored plus 32, and the codes.
{{ use("ops/from_float/iq4") }}

fn quantize() {
    for (var part = 0u; part < PARTS; part++) {
        fit_part(part, true);
    }
    let d = exact_div(negate(signed_max_scale()), 32.0);
    put_bits(0u, 0u, to_half(d));
    for (var part = 0u; part < PARTS; part++) {
        let scale = clamp(nearest_by_adding(exact_mul(inverse_or_zero(d), scales[part])), -32, 31);
        put_field(2u, 2u, 1u, part, u32(scale + 32) >> 4u);
        put_field(4u, 4u, 1u, part, u32(scale + 32));
        code_with(part, inverse_or_zero(exact_mul(d, from_int(scale))));
    }
    put_codes(8u, 4u, 16u, 0u);
}
