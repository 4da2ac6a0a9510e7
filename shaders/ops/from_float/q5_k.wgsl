// quantize_row_q5_K_ref.
{{ use("ops/from_float/six_bit_scales") }}
const TOP = 31;
const FIRST_TRY = -0.5;
const TRIES = 16;

fn quantize() {
    fit_and_put_scales();
    put_codes(16u, 1u, 32u, 4u);
    put_codes(48u, 4u, 32u, 0u);
}
