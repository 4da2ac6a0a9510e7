// quantize_row_q8_0 on x86: with a = max|x| over 32, the scale is f16(a / 127) and a code is rint(x * (127 / a)).
{{ use("ops/matmul/quantize", scaled_sum=scaled_sum | default(false)) }}

var<workgroup> thread_maxima: array<u32, THREADS>;
var<private> unrounded_scale: f32;  // for Q8_1

// maxps drops a NaN in its first operand, so with one in the block the order of the maximum shows.
fn amax_with_nan(first: u32) -> f32 {
    var lanes: array<f32, 8>;
    for (var i = 0u; i < 32u; i++) {
        lanes[i % 8u] = x86_max(lanes[i % 8u], abs_value(first + i));
    }
    return x86_max8(lanes);
}

fn quantize(thread: u32, x: vec4f) -> Quantized {
    thread_maxima[thread] = max(max(magnitude(x.x), magnitude(x.y)), max(magnitude(x.z), magnitude(x.w)));
    workgroupBarrier();
    var max_bits = 0u;
    for (var lane = 0u; lane < SUBBLOCK_THREADS; lane++) {
        max_bits = max(max_bits, thread_maxima[thread / SUBBLOCK_THREADS * SUBBLOCK_THREADS + lane]);
    }
    var largest = bitcast<f32>(max_bits);
    if (takes_slow_path(is_nan(largest))) {
        largest = amax_with_nan(thread / SUBBLOCK_THREADS * 32u);
    }
    let factor = quotient_or_zero(127.0, largest);
    var whole = vec4i();
    for (var i = 0u; i < PER_THREAD; i++) {
        whole[i] = rounded(exact_mul(values[thread * PER_THREAD + i], factor));
    }
    unrounded_scale = exact_div(largest, 127.0);
    // Infinity and NaN become -128, which the CPU's kernels multiply in a way of their own.
    return Quantized(whole, round_to_half(unrounded_scale), max_bits >= INFINITY);
}
