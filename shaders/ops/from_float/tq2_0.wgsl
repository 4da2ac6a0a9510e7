// quantize_row_tq2_0_ref: two bits to an element.
{{ use("ops/from_float/ternary") }}

fn quantize() {
    let factor = put_amax();
    for (var i = 0u; i < UNIT; i++) {
        put_field(0u, 2u, 32u, i, trit(i, factor));
    }
}
