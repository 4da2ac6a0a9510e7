// quantize_row_q8_0 on x86: with a = max|x| over 32, the scale is f16(a / 127) and a code is rint(x * (127 / a)).
{% include "ops/matmul/quantize.wgsl" %}

var<workgroup> peaks: array<u32, 64>;
// For Q8_1.
var<private> unsaturated_sum: i32;
var<private> unrounded_scale: f32;

// maxps drops a NaN in its first operand, so with one in the block the order of the maximum shows.
fn largest_beside_nan(first: u32) -> f32 {
    var lanes: array<f32, 8>;
    for (var i = 0u; i < 32u; i++) {
        lanes[i % 8u] = x86_max(lanes[i % 8u], size_of(first + i));
    }
    return x86_max8(lanes);
}

fn quantize(thread: u32, x: vec4f) -> Quantized {
    peaks[thread] = max(max(magnitude(x.x), magnitude(x.y)), max(magnitude(x.z), magnitude(x.w)));
    workgroupBarrier();
    var peak = 0u;
    for (var lane = 0u; lane < 8u; lane++) {
        peak = max(peak, peaks[thread / 8u * 8u + lane]);
    }
    var largest = bitcast<f32>(peak);
    if (is_rare(is_nan(largest))) {
        largest = largest_beside_nan(thread / 8u * 32u);
    }
    let factor = quotient_or_zero(127.0, largest);
    unsaturated_sum = 0;  // this may be the second run
    var codes: vec4i;
    for (var i = 0u; i < 4u; i++) {
        let scaled = exact_mul(values[thread * 4u + i], factor);
        codes[i] = x86_code(scaled);
        unsaturated_sum += nearest_int(scaled);
    }
    unrounded_scale = exact_div(largest, 127.0);
    // Infinity and NaN become -128, which the CPU's kernels multiply in a way of their own.
    return Quantized(codes, round_to_half(unrounded_scale), peak >= INFINITY);
}
