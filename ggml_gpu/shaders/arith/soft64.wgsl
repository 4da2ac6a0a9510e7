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

// The 53 digits, which are worth digits * 2^(field - 1075).
fn wide_digits(x: vec2u) -> vec2u {
    return vec2u(x.x, (x.y & 0xfffffu) | select(0x100000u, 0u, wide_field(x) == 0));
}

// Rounds digits * 2^(exponent - 1085), for digits from 1 to 2^63 - 1.
fn round_to_f64(sign: u32, exponent: i32, digits: vec2u) -> vec2u {
    let shift = leading_zeros64(digits) - 1u;
    let top = shift_left64(digits, shift);
    let kept = shift_right64(add64(top, vec2u(0x1ffu + ((top.x >> 10u) & 1u), 0u)), 10u);
    return vec2u(kept.x, sign | (kept.y + (u32(exponent - i32(shift) - 1) << 20u)));
}

fn soft_widen(x: f32) -> vec2u {
    let parts = unpack(x);
    var bits = vec2u(parts.digits << 29u, (parts.digits >> 3u) + (u32(parts.exponent + 895) << 20u));
    bits = select(bits, vec2u(), magnitude(x) == 0u);
    bits = select(bits, select(vec2u(0u, WIDE_INFINITY), WIDE_NAN, is_nan(x)), magnitude(x) >= INFINITY);
    return bits | vec2u(0u, bitcast<u32>(x) & SIGN);
}

fn soft_narrow(x: vec2u) -> f32 {
    let top = shift_left64(wide_digits(x), 10u);
    let rounded = round_to_f32(x.y & SIGN, wide_field(x) - 896, top.y | u32(top.x != 0u));
    return bitcast<f32>(select(bitcast<u32>(rounded), QUIET_NAN, wide_is_nan(x)));
}

fn soft_add64(a: vec2u, b: vec2u) -> vec2u {
    let swap = less64(wide_magnitude(a), wide_magnitude(b));
    let large = select(a, b, swap);
    let small = select(b, a, swap);
    let opposed = ((a.y ^ b.y) & SIGN) != 0u;
    let upper = shift_left64(wide_digits(large), 9u);
    let lower = sticky_right64(shift_left64(wide_digits(small), 9u), u32(wide_field(large) - wide_field(small)));
    let sum = select(add64(upper, lower), sub64(upper, lower), opposed);
    var bits = round_to_f64(large.y & SIGN, wide_field(large) + 1, sum);
    bits = select(bits, vec2u(0u, a.y & b.y & SIGN), (sum.x | sum.y) == 0u);
    return select(bits, select(large, WIDE_NAN, opposed & (wide_field(small) == 2047)), wide_field(large) == 2047);
}
