// quantize_row_iq4_nl_ref. A negligible block has a scale of zero. The CPU leaves its codes unset, and here they are 0.
{{ use("ops/from_float/iq4") }}

fn quantize() {
    fit_part(0u, false);
    put_bits(0u, 0u, to_half(scales[0]));
    put_codes(2u, 4u, 16u, 0u);
}
