// quantize_row_q8_K_ref, or repack's ggml_quantize_mat_q8_K_4x8. With m the element of largest magnitude
// among 256 and s = -127 / m, a code is rint(s * x) and the scale is 1 / s.
{% include "ops/matmul/quantize.wgsl" %}

var<workgroup> peaks: array<f32, 72>;

{% if by_four %}
// Of two equal magnitudes the positive one wins. A NaN wins too, and sends the block to peak_beside_nan.
fn higher(a: f32, b: f32) -> f32 {
    let key = vec2u(magnitude(a), magnitude(b)) * 2u + (~bitcast<vec2u>(vec2f(a, b)) >> vec2u(31u));
    return select(a, b, key.y > key.x);
}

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

fn code_of(x: f32, factor: f32) -> i32 {
    return x86_code(exact_mul(x, factor));
}
{% else %}
// The first of equal magnitudes wins, and a NaN never does.
fn higher(a: f32, b: f32) -> f32 {
    return select(a, b, magnitude(b) > magnitude(a) && !is_nan(b));
}

// ggml's nearest_int reads the low bits of x + 1.5 * 2^23: a NaN's payload, or zero after an overflow.
fn code_of(x: f32, factor: f32) -> i32 {
    let scaled = exact_mul(factor, x);
    let code = select(nearest_int(scaled), 0, magnitude(scaled) >= INFINITY);
    return min(127, select(code, i32(magnitude(x) & 0x3fffffu), is_nan(x)));
}
{% endif %}

fn highest_of_eight(first: u32) -> f32 {
    var peak = 0.0;
    for (var i = 0u; i < 8u; i++) {
        peak = higher(peak, peaks[first + i]);
    }
    return peak;
}

fn quantize(thread: u32, x: vec4f) -> Quantized {
    peaks[thread] = higher(higher(higher(higher(0.0, x.x), x.y), x.z), x.w);
    workgroupBarrier();
    if (thread < 8u) {
        peaks[64u + thread] = highest_of_eight(thread * 8u);
    }
    workgroupBarrier();
    var peak = highest_of_eight(64u);
{% if by_four %}
    if (is_rare(is_nan(peak))) {
        peak = peak_beside_nan();
    }
{% endif %}
    let empty = magnitude(peak) == 0u;
    let factor = quotient_or_zero(-127.0, peak);
    var codes: vec4i;
    for (var i = 0u; i < 4u; i++) {
        codes[i] = select(code_of(values[thread * 4u + i], factor), 0, empty && {{ (not by_four) | lower }});
    }
    // From 2^-76 up, the scale times an eighth of an f16 is a multiple of 2^-126, and no sum of such terms is subnormal.
    let scale = select(exact_div(1.0, select(factor, 1.0, empty)), 0.0, empty);
    return Quantized(codes, scale, FLUSHES && is_below(scale, -76));
}
