// How Q4_K and Q5_K start: the two units, and 12 bytes of 6-bit scales and minimums.
// The first four of each have a byte. The others have a nibble, and the spare top bits of those bytes.
const PART = 32u;
const SQUARED = true;
{{ use("ops/from_float/with_mins") }}

fn fit_and_put_scales() {
    let largest = fit_parts();
    let units = put_units(0u, largest, 63.0);
    for (var part = 0u; part < PARTS; part++) {
        let both = min(vec2u(in_units(scales[part], largest.x, 63.0), in_units(mins[part], largest.y, 63.0)), vec2u(63u));
        for (var which = 0u; which < 2u; which++) {
            let own_byte = select(both[which], (both[which] >> 4u) << 6u, part >= 4u);
            put_bits(4u + 4u * which + part % 4u, 0u, own_byte);
            put_bits(12u + part % 4u, 4u * which, select(0u, both[which] & 15u, part >= 4u));
        }
        recode_in_units(part, units, both.x, both.y);
    }
}
