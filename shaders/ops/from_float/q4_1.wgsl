// quantize_row_q4_1_ref.
{{ use("ops/from_float/evenly") }}

fn quantize() { quantize_from_minimum(16u); }
