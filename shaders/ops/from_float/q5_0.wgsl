// quantize_row_q5_0_ref.
{% include "ops/from_float/evenly.wgsl" %}

fn quantize() { quantize_around_zero(32u); }
