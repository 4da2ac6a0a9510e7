// The CPU's doubles, as the type Wide. Callers stay far inside a double's range, so it is never subnormal.

{{ use("arith/soft64") }}

{% if arithmetic.wide != "integer" %}
alias Wide = f64;

fn wide_from_bits(bits: vec2u) -> Wide {
    return hold_f64(bitcast<f64>((u64(bits.y) << 32u) | u64(bits.x)));
}

fn wide_bits(x: Wide) -> vec2u {
    return vec2u(u32(bitcast<u64>(x) & 0xfffffffflu), u32(bitcast<u64>(x) >> 32u));
}

fn widen_normal(x: f32) -> Wide {
    return f64(hold(x));
}

fn widen(x: f32) -> Wide {
    if (FLUSHES && is_subnormal(x)) {
        return wide_from_bits(soft_widen(x));
    }
    return widen_normal(x);
}

fn narrow(x: Wide) -> f32 {
    let result = hold(f32(x));
    if (FLUSHES && magnitude(result) < SMALLEST_NORMAL) {
        return soft_narrow(wide_bits(x));
    }
    return result;
}

fn wide_add(a: Wide, b: Wide) -> Wide { return hold_f64(a + b); }
fn wide_mul(a: Wide, b: Wide) -> Wide { return hold_f64(a * b); }
fn wide_div(a: Wide, b: Wide) -> Wide { return hold_f64(a / hold_f64(b)); }
fn wide_negate(x: Wide) -> Wide { return bitcast<f64>(bitcast<u64>(x) ^ (1lu << 63u)); }
fn wide_from_int(value: i32) -> Wide { return f64(value); }
{% else %}
alias Wide = vec2u;

fn wide_from_bits(bits: vec2u) -> Wide { return bits; }
fn wide_bits(x: Wide) -> vec2u { return x; }
fn widen_normal(x: f32) -> Wide { return soft_widen(x); }
fn widen(x: f32) -> Wide { return soft_widen(x); }
fn narrow(x: Wide) -> f32 { return soft_narrow(x); }
fn wide_add(a: Wide, b: Wide) -> Wide { return soft_add64(a, b); }
fn wide_mul(a: Wide, b: Wide) -> Wide { return soft_mul64(a, b); }
fn wide_div(a: Wide, b: Wide) -> Wide { return soft_div64(a, b); }
fn wide_negate(x: Wide) -> Wide { return x ^ vec2u(0u, SIGN); }
fn wide_from_int(value: i32) -> Wide { return soft_from_long(vec2u(bitcast<u32>(value), bitcast<u32>(value >> 31u))); }
{% endif %}

{% if arithmetic.wide == "native" %}
fn wide_fma(a: Wide, b: Wide, c: Wide) -> Wide { return hold_f64(fma(a, b, c)); }
{% elif arithmetic.wide == "unfused" %}
// What rounding took from `sum`, which is a + b.
fn wide_sum_error(a: Wide, b: Wide, sum: Wide) -> Wide {
    let from_b = hold_f64(sum - a);
    return hold_f64(hold_f64(a - hold_f64(sum - from_b)) + hold_f64(b - from_b));
}

// The upper 26 bits, rounded, so that the rest fits 26 bits too.
fn wide_upper_half(x: Wide) -> Wide {
    return bitcast<f64>((bitcast<u64>(x) + 0x4000000lu) & ~0x7fffffflu);
}

// Boldo and Melquiond's: the errors of the product and of the sum are added, rounded to odd, and put back.
fn wide_fma(a: Wide, b: Wide, c: Wide) -> Wide {
    let product = wide_mul(a, b);
    let a1 = wide_upper_half(a);
    let b1 = wide_upper_half(b);
    let a0 = hold_f64(a - a1);
    let b0 = hold_f64(b - b1);
    let product_error = wide_add(wide_add(wide_add(hold_f64(a1 * b1 - product), a1 * b0), a0 * b1), a0 * b0);
    let sum = wide_add(product, c);
    let sum_error = wide_sum_error(product, c, sum);
    let error = wide_add(sum_error, product_error);
    let lost = wide_sum_error(sum_error, product_error, error);
    let bits = bitcast<u64>(error);
    let odd = select(bits, (bits - ((bits ^ bitcast<u64>(lost)) >> 63u)) | 1lu, abs(lost) > 0.0lf);
    // With no error, or a sum that is not finite, the plain sum is right, down to the sign of zero.
    return select(sum, wide_add(sum, bitcast<f64>(odd)), abs(error) > 0.0lf);
}
{% else %}
fn wide_fma(a: Wide, b: Wide, c: Wide) -> Wide { return soft_fma64(a, b, c); }
{% endif %}

fn wide_sub(a: Wide, b: Wide) -> Wide {
    return wide_add(a, wide_negate(b));
}

// Rounds toward zero, for |x| < 2^31.
fn wide_to_int(x: Wide) -> i32 {
    let bits = wide_bits(x);
    let whole = i32(shift_right64(wide_mantissa(bits), min(u32(1075 - wide_field(bits)), 63u)).x);
    return select(whole, -whole, bits.y >= SIGN);
}

fn wide_greater(a: Wide, b: Wide) -> bool {
    return soft_greater64(wide_bits(a), wide_bits(b));
}
