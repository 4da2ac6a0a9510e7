// How far the CPU's serial f64 sum can be from ordered_sum's parallel one. A bound is in ULPs of a double.
{{ use("arith/wide") }}

// An f32's ULP. A bound this large always takes the slow path.
const F32_ULP = 1u << 29u;

// The roundings that a term can pass through, in the CPU's sum and in ours, with some to spare for the finish.
// Each is at most 2^-53 of the sum of the terms' magnitudes. So without negative terms, this is the bound.
fn roundings(count: u32, segment: u32) -> u32 {
    var depth = count;
    if (segment < count) {
        depth = segment + count / segment;
    }
    return depth + count / THREADS + THREADS / 16u + 32u;
}

// A square, or if that could be flushed, a number that is as small and is not zero.
fn rough_square(x: f32) -> Wide {
    return widen_normal(select(fast_mul(x, x), 0x1p-126f, FLUSHES && is_below(x, -63)));
}

// From a sum of 2^-40 up, what rough_square changed in fewer than 2^32 terms is less than one ULP.
fn bound_for_squares(roundings: u32, sum: Wide) -> u32 {
    return select(roundings, F32_ULP, FLUSHES && u32(wide_field(wide_bits(sum)) - 1) < 1023u - 41u);
}

// The positions of a float's highest bit and, inverted, of its lowest that is set, so that `max` joins two ranges.
// Position p is worth 2^(p - 150).
fn bit_range(x: f32) -> vec2u {
    let field = max(magnitude(x) >> 23u, 1u);
    let lowest = field + countTrailingZeros(magnitude(x) | SMALLEST_NORMAL);
    return select(vec2u(field + 23u, ~lowest), vec2u(), magnitude(x) == 0u);
}

// Cancellation magnifies the error relative to the sum. But most often every partial sum fits 53 bits, and is exact.
fn bound_with_signs(roundings: u32, count: u32, sum: Wide, range: vec2u) -> u32 {
    // The terms' magnitudes sum to less than the bit at position `top`.
    let top = range.x + 33u - countLeadingZeros(count - 1u);
    if (range.x == 0u || top - ~range.y <= 53u) {
        return 0u;
    }
    let cancelled = u32(max(i32(top) - 150 - (wide_field(wide_bits(sum)) - 1023), 0));
    return select(F32_ULP, roundings << cancelled, cancelled + 3u <= countLeadingZeros(roundings));
}

// Whether all doubles within `bound` of `result` round to one f32. No order changes a sum that is not finite.
fn rounds_alike(sum: Wide, result: Wide, bound: u32) -> bool {
    let bits = wide_bits(result);
    // A normal f32 drops the low 29 bits, so its rounding changes where they are one half.
    // Subnormals take the slow path.
    let from_midpoint = u32(abs(i32(bits.x % F32_ULP) - i32(F32_ULP / 2u)));
    let one_float = wide_field(bits) == 0 || (wide_field(bits) > 1023 - 126 && from_midpoint > bound);
    return wide_field(wide_bits(sum)) == 2047 || bound == 0u || (bound < F32_ULP / 4u && one_float);
}
