// quantize_row_q8_K_ref, or repack's ggml_quantize_mat_q8_K_4x8. With m the element of largest magnitude
// among 256 and s = -127 / m, a code is rint(s * x) and the scale is 1 / s.
{{ use("ops/matmul/quantize", scaled_sum=false) }}
{{ use("reduce/across_threads", name="highest_of_threads", type="u32", combine="max") }}

{% if by_four %}
// The CPU's own steps: eight lanes keep a running maximum, and whether a positive element reached it.
fn peak_beside_nan() -> f32 {
    var largest: array<f32, 8>;
    var positive: array<bool, 8>;
    for (var n = 0u; n < 64u; n++) {
        let lane = n % 8u;
        let first = n / 8u * 32u + lane;
        var top = largest[lane];
        for (var i = first; i < first + 32u; i += 8u) {
            top = x86_max(top, size_of(i));
        }
        positive[lane] = positive[lane] && equal(largest[lane], top);
        for (var i = first; i < first + 32u; i += 8u) {
            positive[lane] = positive[lane] || equal(top, values[i]);
        }
        largest[lane] = top;
    }
    let peak = x86_max8(largest);
    for (var lane = 0u; lane < 8u; lane++) {
        if (positive[lane] && equal(largest[lane], peak)) {
            return peak;
        }
    }
    return negate(peak);
}

// Of two equal magnitudes the positive one wins. A NaN wins too, and sends the block to peak_beside_nan.
fn find_peak(thread: u32, x: vec4f) -> f32 {
    var key = 0u;
    {% for i in range(256 // threads) %}
    key = max(key, (magnitude(x[{{ i }}]) << 1u) | (~bitcast<u32>(x[{{ i }}]) >> 31u));
    {% endfor %}
    key = highest_of_threads(thread, key);
    let peak = bitcast<f32>((key >> 1u) | (~key << 31u));
    if (is_rare(is_nan(peak))) {
        return peak_beside_nan();
    }
    return peak;
}

fn code_of(x: f32, factor: f32) -> i32 {
    return rounded(exact_mul(x, factor));
}
{% else %}
var<workgroup> first_peak: atomic<u32>;

// The first of equal magnitudes wins, and a NaN never does.
fn find_peak(thread: u32, x: vec4f) -> f32 {
    var size = 0u;
    var place = 0u;
    {% for i in range(256 // threads) %}
    if (magnitude(x[{{ i }}]) > size && !is_nan(x[{{ i }}])) {
        size = magnitude(x[{{ i }}]);
        place = thread * EACH + {{ i }}u;
    }
    {% endfor %}
    if (thread == 0u) {
        atomicStore(&first_peak, 255u);
    }
    let largest = highest_of_threads(thread, size);
    if (size == largest && size != 0u) {
        atomicMin(&first_peak, place);
    }
    workgroupBarrier();
    return select(values[atomicLoad(&first_peak)], 0.0, largest == 0u);
}

// ggml's nearest_int reads the low bits of x + 1.5 * 2^23: a NaN's payload, or zero after an overflow.
fn code_of(x: f32, factor: f32) -> i32 {
    let scaled = exact_mul(factor, x);
    let code = select(rounded(scaled), 0, magnitude(scaled) >= INFINITY);
    return select(code, i32(magnitude(x) & 0x3fffffu), is_nan(x));
}
{% endif %}

fn quantize(thread: u32, x: vec4f) -> Quantized {
    let peak = find_peak(thread, x);
    let empty = magnitude(peak) == 0u;
    let factor = quotient_or_zero(-127.0, peak);
    var whole = vec4i();
    for (var i = 0u; i < EACH; i++) {
        whole[i] = select(code_of(values[thread * EACH + i], factor), 0, empty && {{ not by_four }});
    }
    // From 2^-76 up, the scale times an eighth of an f16 is a multiple of 2^-126, and no sum of such terms is subnormal.
    let scale = select(exact_div(1.0, select(factor, 1.0, empty)), 0.0, empty);
    return Quantized(whole, scale, FLUSHES && is_below(scale, -76));
}
