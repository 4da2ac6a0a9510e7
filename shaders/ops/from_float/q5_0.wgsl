// quantize_row_q5_0_ref.
{{ use("ops/from_float/evenly") }}

fn quantize() { quantize_around_zero(32u); }
