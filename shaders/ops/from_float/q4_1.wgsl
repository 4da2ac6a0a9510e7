// quantize_row_q4_1_ref.
{% include "ops/from_float/evenly.wgsl" %}

fn quantize() { quantize_from_minimum(16u); }
