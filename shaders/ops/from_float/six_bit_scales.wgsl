// How Q4_K and Q5_K start: d and dmin, and 12 bytes of 6-bit scales and minimums.
// The first four of each have a byte. The others have a nibble, and the spare top bits of those bytes.
{{ use("ops/from_float/with_mins") }}
const PART = 32u;
const SQUARED = true;

fn fit_and_put_scales() {
    let largest = fit_parts();
    let d_dmin = put_block_scales(0u, largest, 63.0);
    for (var part = 0u; part < PARTS; part++) {
        let scale = quantized_scale(scales[part], largest.x, 63.0);
        let both = min(vec2u(scale, quantized_scale(mins[part], largest.y, 63.0)), vec2u(63u));
        for (var which = 0u; which < 2u; which++) {
            let own_byte = select(both[which], (both[which] >> 4u) << 6u, part >= 4u);
            put_bits(4u + 4u * which + part % 4u, 0u, own_byte);
            put_bits(12u + part % 4u, 4u * which, select(0u, both[which] & 15u, part >= 4u));
        }
        recode_with_scales(part, d_dmin, both.x, both.y);
    }
}
