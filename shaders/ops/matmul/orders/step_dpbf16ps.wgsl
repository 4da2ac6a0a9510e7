// One step of ggml_vec_dot_bf16 on AVX-512: half of a dpbf16ps, which is an fma that flushes subnormals.

fn signed_zero(x: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) & SIGN);
}

fn flushed(x: f32) -> f32 {
    return select(x, signed_zero(x), is_subnormal(x));
}

// A result is flushed if it is below 2^-126 when rounded to all 24 bits.
fn exact_step(x: f32, v: f32, sum: f32) -> f32 {
    let result = exact_fma(flushed(x), flushed(v), sum);
    if (magnitude(result) == SMALLEST_NORMAL && magnitude(flushed(x)) != 0u && magnitude(flushed(v)) != 0u) {
        // Doubled, it has all those bits.
        let doubled = soft_fma(fast_add(x, x), v, fast_add(sum, sum));
        return select(result, signed_zero(result), is_below(doubled, -125));
    }
    return flushed(result);
}

// Guarded operands leave nothing to flush.
fn fast_step(x: f32, v: f32, sum: f32) -> f32 {
    return fast_fma(x, v, sum);
}
