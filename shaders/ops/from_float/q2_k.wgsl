// quantize_row_q2_K_ref: a byte of 4-bit scale and minimum for each part, the codes, and d and dmin.
{{ use("ops/from_float/with_mins") }}
const PART = 16u;
const TOP = 3;
const FIRST_TRY = -0.5;
const TRIES = 16;
const SQUARED = false;

fn quantize() {
    let largest = fit_parts();
    let d_dmin = put_block_scales(80u, largest, 15.0);
    for (var part = 0u; part < PARTS; part++) {
        let scale = quantized_scale(scales[part], largest.x, 15.0);
        let both = (scale | (quantized_scale(mins[part], largest.y, 15.0) << 4u)) & 0xffu;
        put_bits(part, 0u, both);
        recode_with_scales(part, d_dmin, both & 15u, both >> 4u);
    }
    put_codes(16u, 2u, 32u, 0u);
}
