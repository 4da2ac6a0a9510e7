// IEEE 754 binary64 on (low, high) words, with integers alone. There are no subnormals and no overflow.

const WIDE_INFINITY = 0x7ff00000u;
const WIDE_NAN = vec2u(0u, 0x7ff80000u);

fn wide_magnitude(x: vec2u) -> vec2u {
    return vec2u(x.x, x.y & ~SIGN);
}

// The exponent field: 0 for zero, and 2047 for infinity and NaN.
fn wide_field(x: vec2u) -> i32 {
    return i32((x.y >> 20u) & 0x7ffu);
}

fn wide_is_nan(x: vec2u) -> bool {
    return less64(vec2u(0u, WIDE_INFINITY), wide_magnitude(x));
}

// The 53-bit mantissa. The value is mantissa * 2^(field - 1075).
fn wide_mantissa(x: vec2u) -> vec2u {
    return vec2u(x.x, (x.y & 0xfffffu) | select(0x100000u, 0u, wide_field(x) == 0));
}

// Rounds mantissa * 2^(exponent - 1085), for mantissa from 1 to 2^63 - 1.
fn round_to_f64(sign: u32, exponent: i32, mantissa: vec2u) -> vec2u {
    let shift = leading_zeros64(mantissa) - 1u;
    let top = shift_left64(mantissa, shift);
    let kept = shift_right64(add64(top, vec2u(0x1ffu + ((top.x >> 10u) & 1u), 0u)), 10u);
    return vec2u(kept.x, sign | (kept.y + (u32(exponent - i32(shift) - 1) << 20u)));
}

fn soft_widen(x: f32) -> vec2u {
    let parts = unpack(x);
    var bits = vec2u(parts.mantissa << 29u, (parts.mantissa >> 3u) + (u32(parts.exponent + 895) << 20u));
    bits = select(bits, vec2u(), magnitude(x) == 0u);
    bits = select(bits, select(vec2u(0u, WIDE_INFINITY), WIDE_NAN, is_nan(x)), magnitude(x) >= INFINITY);
    return bits | vec2u(0u, bitcast<u32>(x) & SIGN);
}

fn soft_narrow(x: vec2u) -> f32 {
    let top = shift_left64(wide_mantissa(x), 10u);
    let rounded = round_to_f32(x.y & SIGN, wide_field(x) - 896, top.y | u32(top.x != 0u));
    return bitcast<f32>(select(bitcast<u32>(rounded), QUIET_NAN, wide_is_nan(x)));
}

fn soft_add64(a: vec2u, b: vec2u) -> vec2u {
    let swap = less64(wide_magnitude(a), wide_magnitude(b));
    let large = select(a, b, swap);
    let small = select(b, a, swap);
    let opposed = ((a.y ^ b.y) & SIGN) != 0u;
    let upper = shift_left64(wide_mantissa(large), 9u);
    let lower = sticky_right64(shift_left64(wide_mantissa(small), 9u), u32(wide_field(large) - wide_field(small)));
    let sum = select(add64(upper, lower), sub64(upper, lower), opposed);
    var bits = round_to_f64(large.y & SIGN, wide_field(large) + 1, sum);
    bits = select(bits, vec2u(0u, a.y & b.y & SIGN), (sum.x | sum.y) == 0u);
    return select(bits, select(large, WIDE_NAN, opposed & (wide_field(small) == 2047)), wide_field(large) == 2047);
}

// From a signed 64-bit integer other than the lowest.
fn soft_from_long(value: vec2u) -> vec2u {
    let sign = value.y & SIGN;
    let rounded = round_to_f64(sign, 1085, select(value, sub64(vec2u(), value), sign != 0u));
    return select(rounded, vec2u(), (value.x | value.y) == 0u);
}

fn soft_greater64(a: vec2u, b: vec2u) -> bool {
    let by_size = select(less64(b, a), less64(a, b), (a.y | b.y) >= SIGN);
    return by_size && (wide_field(a) | wide_field(b)) != 0 && !wide_is_nan(a) && !wide_is_nan(b);
}

// 128-bit integers, lowest word first.

fn add128(a: vec4u, b: vec4u) -> vec4u {
    let low = add64(a.xy, b.xy);
    return vec4u(low, add64(add64(a.zw, b.zw), vec2u(u32(less64(low, a.xy)), 0u)));
}

fn negate128(a: vec4u) -> vec4u {
    return vec4u(sub64(vec2u(), a.xy), add64(~a.zw, vec2u(u32((a.x | a.y) == 0u), 0u)));
}

// For factors below 2^63.
fn mul128(a: vec2u, b: vec2u) -> vec4u {
    return add128(vec4u(mul64(a.x, b.x), mul64(a.y, b.y)), vec4u(0u, add64(mul64(a.x, b.y), mul64(a.y, b.x)), 0u));
}

// For counts below 128.
fn shift_left128(a: vec4u, count: u32) -> vec4u {
    var words = select(a, vec4u(0u, 0u, a.xy), (count & 64u) != 0u);
    words = select(words, vec4u(0u, words.xyz), (count & 32u) != 0u);
    return (words << vec4u(count & 31u)) | ((vec4u(0u, words.xyz) >> vec4u(1u)) >> vec4u(~count & 31u));
}

fn sticky_right128(a: vec4u, count: u32) -> vec4u {
    let n = min(count, 127u);
    var words = select(a, vec4u(a.zw, 0u, 0u), (n & 64u) != 0u);
    words = select(words, vec4u(words.yzw, 0u), (n & 32u) != 0u);
    words = (words >> vec4u(n & 31u)) | ((vec4u(words.yzw, 0u) << vec4u(1u)) << vec4u(~n & 31u));
    return words | vec4u(u32(any(shift_left128(words, n) != a)), 0u, 0u, 0u);
}

// The product of the mantissas, led by bit 124 or 125.
fn wide_product(a: vec2u, b: vec2u) -> vec4u {
    return mul128(shift_left64(wide_mantissa(a), 10u), shift_left64(wide_mantissa(b), 10u));
}

// The upper half, with a sticky bit for the lower.
fn upper64(a: vec4u) -> vec2u {
    return vec2u(a.z | u32((a.x | a.y) != 0u), a.w);
}

// `ordinary`, unless the result is zero or infinite, or NaN if it is both or an operand is.
fn wide_special(ordinary: vec2u, a: vec2u, b: vec2u, gives_zero: bool, gives_inf: bool) -> vec2u {
    let sign = (a.y ^ b.y) & SIGN;
    let bits = select(select(ordinary, vec2u(0u, sign), gives_zero), vec2u(0u, sign | WIDE_INFINITY), gives_inf);
    return select(bits, WIDE_NAN, (gives_zero & gives_inf) | wide_is_nan(a) | wide_is_nan(b));
}

fn soft_mul64(a: vec2u, b: vec2u) -> vec2u {
    let fields = vec2i(wide_field(a), wide_field(b));
    let rounded = round_to_f64((a.y ^ b.y) & SIGN, fields.x + fields.y - 1021, upper64(wide_product(a, b)));
    return wide_special(rounded, a, b, any(fields == vec2i(0)), any(fields == vec2i(2047)));
}

fn soft_div64(a: vec2u, b: vec2u) -> vec2u {
    let divisor = wide_mantissa(b);
    var rest = wide_mantissa(a);
    var quotient = vec2u();
    // Long division, a bit at a time. The lowest bit stays free to be sticky.
    for (var step = 0u; step < 56u; step++) {
        let fits = !less64(rest, divisor);
        quotient = shift_left64(quotient | vec2u(u32(fits), 0u), 1u);
        rest = shift_left64(select(rest, sub64(rest, divisor), fits), 1u);
    }
    quotient.x |= u32((rest.x | rest.y) != 0u);
    let fields = vec2i(wide_field(a), wide_field(b));
    let rounded = round_to_f64((a.y ^ b.y) & SIGN, fields.x - fields.y + 1029, quotient);
    return wide_special(rounded, a, b, any(fields == vec2i(0, 2047)), any(fields == vec2i(2047, 0)));
}

fn soft_fma64(a: vec2u, b: vec2u, c: vec2u) -> vec2u {
    let fields = vec2i(wide_field(a), wide_field(b));
    let product_sign = (a.y ^ b.y) & SIGN;
    let addend_sign = c.y & SIGN;

    // As soft_fma: both terms lie just below bit 126, and the one with the lower exponent is shifted down.
    let product_exponent = fields.x + fields.y - 1021;
    let addend_exponent = select(wide_field(c) + 1, product_exponent, wide_field(c) == 0);
    let product = wide_product(a, b);
    let addend = vec4u(0u, 0u, shift_left64(wide_mantissa(c), 9u));
    let swap = addend_exponent > product_exponent;
    let lower = sticky_right128(select(addend, product, swap), u32(abs(addend_exponent - product_exponent)));
    var sum = add128(select(product, addend, swap), select(negate128(lower), lower, product_sign == addend_sign));
    let borrow = sum.w & SIGN;
    sum = select(sum, negate128(sum), borrow != 0u);
    let shift = select(leading_zeros64(sum.zw), 64u + leading_zeros64(sum.xy), (sum.z | sum.w) == 0u) - 1u;
    let sign = select(product_sign, addend_sign, swap) ^ borrow;
    let exponent = max(product_exponent, addend_exponent) - i32(shift);
    var bits = round_to_f64(sign, exponent, upper64(shift_left128(sum, shift)));

    // Special cases, each overriding those before it.
    let gives_zero = any(fields == vec2i(0));
    let gives_inf = any(fields == vec2i(2047));
    bits = select(bits, vec2u(), all(sum == vec4u()));
    bits = select(bits, select(c, vec2u(0u, product_sign & addend_sign), wide_field(c) == 0), gives_zero);
    bits = select(bits, c, wide_field(c) == 2047);
    let invalid = gives_zero | wide_is_nan(c) | ((wide_field(c) == 2047) & (product_sign != addend_sign));
    return wide_special(bits, a, b, gives_inf & invalid, gives_inf);
}
