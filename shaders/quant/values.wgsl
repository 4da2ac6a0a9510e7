// ggml's to_float (dequantize_row_*) for the quantized view `a`, which this binds.
{{ use("quant/block", staged=false) }}

// An element of the row that starts at byte `at`. With f16 scales, nothing here is subnormal.
fn dequantize(at: u32, element: u32) -> f32 {
    let block = block_in_memory(at + element / 32u / BLOCK_SUBBLOCKS * BLOCK_SIZE);
    let subblock = element / 32u % BLOCK_SUBBLOCKS;
    let lane = element / 4u % 8u;
    let code = (bitcast<i32>(weight_codes(block, subblock, lane) << (24u - element % 4u * 8u)) >> 24u) - OFFSET;
    if (HAS_TINY_SCALES) {
        return exact_mul(weight_scale(block), from_int(code));
    }
    let factor = fast_mul(from_int(weight_factor(block, subblock, lane / 4u)), WEIGHT_UNIT);
    let value = fast_mul(fast_mul(hold(weight_scale(block)), factor), hold(from_int(code)));
    if (HAS_MINS) {
        let min = fast_mul(weight_min_scale(block), hold(from_int(weight_min(block, subblock, lane / 4u))));
        return fast_add(value, negate(min));
    }
    return value;
}
