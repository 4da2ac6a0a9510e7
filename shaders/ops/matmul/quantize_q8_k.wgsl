// quantize_row_q8_K_ref, or repack's ggml_quantize_mat_q8_K_4x8. With m the element of largest magnitude
// among 256 and s = -127 / m, a code is rint(s * x) and the scale is 1 / s.
{{ use("ops/matmul/quantize", scaled_sum=false) }}
{{ use("reduce/across_threads", name="highest_of_threads", type="u32", combine="max") }}

{% if by_four %}
// The CPU's own steps: eight lanes keep a running maximum, and whether a positive element reached it.
fn signed_max_with_nan() -> f32 {
    var largest: array<f32, 8>;
    var positive: array<bool, 8>;
    for (var n = 0u; n < 64u; n++) {
        let lane = n % 8u;
        let first = n / 8u * 32u + lane;
        var top = largest[lane];
        for (var i = first; i < first + 32u; i += 8u) {
            top = x86_max(top, abs_value(i));
        }
        positive[lane] = positive[lane] && equal(largest[lane], top);
        for (var i = first; i < first + 32u; i += 8u) {
            positive[lane] = positive[lane] || equal(top, values[i]);
        }
        largest[lane] = top;
    }
    let extreme = x86_max8(largest);
    for (var lane = 0u; lane < 8u; lane++) {
        if (positive[lane] && equal(largest[lane], extreme)) {
            return extreme;
        }
    }
    return negate(extreme);
}

// Of two equal magnitudes the positive one wins. A NaN wins too, and sends the block to signed_max_with_nan.
fn signed_max(thread: u32, x: vec4f) -> f32 {
    var key = 0u;
    {% for i in range(256 // threads) %}
    key = max(key, (magnitude(x[{{ i }}]) << 1u) | (~bitcast<u32>(x[{{ i }}]) >> 31u));
    {% endfor %}
    key = highest_of_threads(thread, key);
    let extreme = bitcast<f32>((key >> 1u) | (~key << 31u));
    if (takes_slow_path(is_nan(extreme))) {
        return signed_max_with_nan();
    }
    return extreme;
}

fn code_of(x: f32, factor: f32) -> i32 {
    return rounded(exact_mul(x, factor));
}
{% else %}
var<workgroup> first_max_index: atomic<u32>;

// The first of equal magnitudes wins, and a NaN never does.
fn signed_max(thread: u32, x: vec4f) -> f32 {
    var bits = 0u;
    var index = 0u;
    {% for i in range(256 // threads) %}
    if (magnitude(x[{{ i }}]) > bits && !is_nan(x[{{ i }}])) {
        bits = magnitude(x[{{ i }}]);
        index = thread * PER_THREAD + {{ i }}u;
    }
    {% endfor %}
    if (thread == 0u) {
        atomicStore(&first_max_index, 255u);
    }
    let largest = highest_of_threads(thread, bits);
    if (bits == largest && bits != 0u) {
        atomicMin(&first_max_index, index);
    }
    workgroupBarrier();
    return select(values[atomicLoad(&first_max_index)], 0.0, largest == 0u);
}

// ggml's nearest_int reads the low bits of x + 1.5 * 2^23: a NaN's payload, or zero after an overflow.
fn code_of(x: f32, factor: f32) -> i32 {
    let scaled = exact_mul(factor, x);
    let code = select(rounded(scaled), 0, magnitude(scaled) >= INFINITY);
    // A NaN that x86 makes has no payload. NVIDIA's has all ones, of which a trip through BF16 leaves six.
    let payload = magnitude(x) & 0x3fffffu;
    return select(code, i32(select(payload, 0u, payload >= 0x3f0000u)), is_nan(x));
}
{% endif %}

fn quantize(thread: u32, x: vec4f) -> Quantized {
    let extreme = signed_max(thread, x);
    let empty = magnitude(extreme) == 0u;
    let factor = quotient_or_zero(-127.0, extreme);
    var whole = vec4i();
    for (var i = 0u; i < PER_THREAD; i++) {
        whole[i] = select(code_of(values[thread * PER_THREAD + i], factor), 0, empty && {{ not by_four }});
    }
    // From 2^-76 up, the scale times an eighth of an f16 is a multiple of 2^-126,
    // and no sum of such terms is subnormal.
    let scale = select(exact_div(1.0, select(factor, 1.0, empty)), 0.0, empty);
    return Quantized(whole, scale, FLUSHES && is_below(scale, -76));
}
