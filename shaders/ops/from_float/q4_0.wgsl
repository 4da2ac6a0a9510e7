// quantize_row_q4_0_ref.
{{ use("ops/from_float/evenly") }}

fn quantize() { quantize_around_zero(16u); }
