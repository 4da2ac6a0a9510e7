// quantize_row_q5_1_ref.
{{ use("ops/from_float/evenly") }}

fn quantize() { quantize_from_minimum(32u); }
