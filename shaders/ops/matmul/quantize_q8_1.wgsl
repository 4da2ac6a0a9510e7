// quantize_row_q8_1 on x86: Q8_0, and for each block the scale times the sum of the codes, as an f16.
// It takes the scale before it is rounded, and the codes before they saturate.
{{ use("ops/matmul/quantize_q8_0", scaled_sum=true) }}

fn scaled_sum(sum: i32) -> f32 {
    return round_to_half(exact_mul(unrounded_scale, from_int(sum)));
}
