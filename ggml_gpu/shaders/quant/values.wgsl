// ggml's to_float (dequantize_row_*) for the quantized view `a`, which this binds.
// Scales are f16, so nothing here is subnormal.
{% include "quant/block.wgsl" %}

// An element of the row that starts at byte `at`.
fn dequantize(at: u32, element: u32) -> f32 {
    let block = block_in_memory(at + element / 32u / BLOCK_RUNS * BLOCK_SIZE);
    let run = element / 32u % BLOCK_RUNS;
    let lane = element / 4u % 8u;
    let code = (bitcast<i32>(weight_codes(block, run, lane) << (24u - element % 4u * 8u)) >> 24u) - OFFSET;
    let scale = fast_mul(weight_scale(block), from_int(weight_factor(block, run, lane / 4u)));
    let value = fast_mul(scale, hold(from_int(code)));
    if (HAS_MINS) {
        return fast_add(value, negate(fast_mul(weight_min_scale(block), hold(from_int(weight_min(block, run))))));
    }
    return value;
}
