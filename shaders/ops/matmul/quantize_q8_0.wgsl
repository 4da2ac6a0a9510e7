// quantize_row_q8_0 on x86: with a = max|x| over 32, the scale is f16(a / 127) and a code is rint(x * (127 / a)).
{{ use("ops/matmul/quantize", scaled_sum=scaled_sum | default(false)) }}

var<workgroup> peaks: array<u32, THREADS>;
var<private> unrounded_scale: f32;  // for Q8_1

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
    for (var lane = 0u; lane < RUN_THREADS; lane++) {
        peak = max(peak, peaks[thread / RUN_THREADS * RUN_THREADS + lane]);
    }
    var largest = bitcast<f32>(peak);
    if (is_rare(is_nan(largest))) {
        largest = largest_beside_nan(thread / RUN_THREADS * 32u);
    }
    let factor = quotient_or_zero(127.0, largest);
    var whole = vec4i();
    for (var i = 0u; i < EACH; i++) {
        whole[i] = rounded(exact_mul(values[thread * EACH + i], factor));
    }
    unrounded_scale = exact_div(largest, 127.0);
    // Infinity and NaN become -128, which the CPU's kernels multiply in a way of their own.
    return Quantized(whole, round_to_half(unrounded_scale), peak >= INFINITY);
}
