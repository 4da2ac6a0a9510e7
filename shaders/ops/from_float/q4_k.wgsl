// quantize_row_q4_K_ref.
{{ use("ops/from_float/six_bit_scales") }}
const TOP = 15;
const FIRST_TRY = -1.0;
const TRIES = 21;

fn quantize() {
    fit_and_put_scales();
    put_codes(16u, 4u, 32u, 0u);
}
