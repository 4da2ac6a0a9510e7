// ggml's to_float (dequantize_row_*) for the quantized view `a`, which this binds.
{{ use("quant/block", staged=false) }}

// An element of the row that starts at byte `at`. With f16 scales, nothing here is subnormal.
fn dequantize(at: u32, element: u32) -> f32 {
    let block = block_in_memory(at + element / 32u / BLOCK_RUNS * BLOCK_SIZE);
    let run = element / 32u % BLOCK_RUNS;
    let lane = element / 4u % 8u;
    let code = (bitcast<i32>(weight_codes(block, run, lane) << (24u - element % 4u * 8u)) >> 24u) - OFFSET;
{% if kind.tiny_scales %}
    return exact_mul(weight_scale(block), from_int(code));
{% else %}
    let factor = fast_mul(from_int(weight_factor(block, run, lane / 4u)), {{ kind.unit }});
    let value = fast_mul(fast_mul(hold(weight_scale(block)), factor), hold(from_int(code)));
    if (HAS_MINS) {
        let min = fast_mul(weight_min_scale(block), hold(from_int(weight_min(block, run, lane / 4u))));
        return fast_add(value, negate(min));
    }
    return value;
{% endif %}
}
