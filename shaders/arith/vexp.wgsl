// ggml_v_expf for a register of `vector` floats: x = n ln(2) + b, a quintic in b, then times 2^n.
// With 16 lanes the quintic includes its 1; with 8, the 1 is added as the result is scaled.

fn power_of_two(exponent: i32) -> f32 {
    return bitcast<f32>(u32(exponent + 127) << 23u);
}

fn vector_exp(x: f32) -> f32 {
    // Only an x so small that the result is 1 makes anything here subnormal, so fast_* will do.
    let rounded = hold(fast_fma(x, 0x1.715476p+0, 0x1.8p23));
    let n = fast_add(rounded, -0x1.8p23);
    let b = fast_fma(n, -0x1.7f7d1cp-20, fast_fma(n, -0x1.62e4p-1, x));
    let square = fast_factor(b, b);
    let high = fast_fma(fast_fma(0x1.0e4020p-7, b, 0x1.573e2ep-5), square, fast_fma(0x1.555e66p-3, b, 0x1.fffdb6p-2));
    let exponent = bitcast<i32>(rounded) - bitcast<i32>(0x1.8p23f);
{% if vector == 16 %}
    let quintic = hold(fast_fma(high, square, fast_fma(0x1.ffffecp-1, b, 1.0)));
    var result = bitcast<f32>(bitcast<i32>(quintic) + (exponent << 23u));
{% else %}
    let quintic = fast_fma(high, square, fast_factor(0x1.ffffecp-1, b));
    var result = hold(fast_fma(quintic, power_of_two(exponent), power_of_two(exponent)));
{% endif %}
    if (magnitude(n) <= bitcast<u32>(125.0f)) {
        return result;
    }
    if (magnitude(n) > bitcast<u32>(192.0f)) {
        result = select(from_bits(select(INFINITY, 0u, bitcast<i32>(n) < 0)), x, is_nan(x));
    } else if (takes_slow_path(true)) {
        result = scaled_vector_exp(quintic, exponent);
    }
    return result;
}

// Near the ends of the range, 2^n is applied in two halves, of which only the second can round.
fn scaled_vector_exp(quintic: f32, exponent: i32) -> f32 {
    let first = power_of_two(exponent / 2);
    let second = power_of_two(exponent - exponent / 2);
{% if vector == 16 %}
    return exact_mul(fast_mul(quintic, first), second);
{% else %}
    // At -126 the CPU still takes its one fma, which rounds once where the halves round twice.
    let once = exponent == -126;
    let left = select(fast_fma(quintic, first, first), quintic, once);
    return exact_fma(left, select(second, 0x1p-126, once), select(0.0, 0x1p-126, once));
{% endif %}
}
