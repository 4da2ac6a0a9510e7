// quantize_row_tq1_0_ref: a byte is five digits in base 3, as a fraction of 243 rounded up to 256ths.
// The digits of the first 32 bytes lie 32 apart, those of the next 16 lie 16 apart, and the last 4 have only four.
{{ use("ops/from_float/ternary") }}

fn quantize() {
    let factor = put_amax();
    for (var byte = 0u; byte < 52u; byte++) {
        let start = select(0u, select(32u, 48u, byte >= 48u), byte >= 32u);
        let stride = select(32u, select(16u, 4u, byte >= 48u), byte >= 32u);
        var number = 0u;
        for (var digit = 0u; digit < 5u; digit++) {
            let i = 4u * start + byte + digit * stride;
            number = 3u * number + select(0u, trit(min(i, UNIT - 1u), factor), i < UNIT);
        }
        put_field(0u, 8u, 1u, byte, ((number & 0xffu) * 256u + 242u) / 243u);
    }
}
