// quantize_row_q5_1_ref.
{% include "ops/from_float/evenly.wgsl" %}

fn quantize() { quantize_from_minimum(32u); }
