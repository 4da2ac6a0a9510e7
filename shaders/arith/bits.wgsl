// Floats as bits, and 64-bit integers as (low, high) pairs. Only integer instructions, which WGSL defines exactly.

const SIGN = 0x80000000u;
const INFINITY = 0x7f800000u;
const QUIET_NAN = 0x7fc00000u;
const SMALLEST_NORMAL = 0x00800000u;

// Hides a value from the compiler, which then cannot fuse, fold or reorder across it.
// It is an OR because two XORs would cancel, and uncover a value that was held twice.
fn hold(x: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) | params.zero);
}

fn from_bits(bits: u32) -> f32 {
    return bitcast<f32>(bits | params.zero);
}

fn magnitude(x: f32) -> u32 {
    return bitcast<u32>(x) & ~SIGN;
}

// The masks are hidden, as NVIDIA would make float instructions of these two, and flush subnormals.
fn negate(x: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) ^ (SIGN | params.zero));
}

fn absolute(x: f32) -> f32 {
    return bitcast<f32>(bitcast<u32>(x) & (~SIGN ^ params.zero));
}

fn with_sign_of(other: f32, x: f32) -> f32 {
    return bitcast<f32>((bitcast<u32>(other) & SIGN) | magnitude(x));
}

fn is_nan(x: f32) -> bool {
    return magnitude(x) > INFINITY;
}

// Whether 0 < |x| < 2^exponent.
fn is_below(x: f32, exponent: i32) -> bool {
    return magnitude(x) - 1u < (u32(exponent + 127) << 23u) - 1u;
}

fn is_subnormal(x: f32) -> bool {
    return is_below(x, -126);
}

// An integer that orders as the float does, with both zeros equal. Drivers compare subnormals as zero.
fn rank(x: f32) -> i32 {
    return select(i32(magnitude(x)), -i32(magnitude(x)), bitcast<i32>(x) < 0);
}

fn greater(a: f32, b: f32) -> bool {
    return rank(a) > rank(b) && !is_nan(a) && !is_nan(b);
}

fn equal(a: f32, b: f32) -> bool {
    return rank(a) == rank(b) && !is_nan(a);
}

// x86's maxps, and C's `a > b ? a : b`: the second operand wins a tie, or if either is NaN.
fn x86_max(a: f32, b: f32) -> f32 {
    return select(b, a, greater(a, b));
}

// x86's minps, and C's `a < b ? a : b`.
fn x86_min(a: f32, b: f32) -> f32 {
    return select(b, a, greater(b, a));
}

fn add64(a: vec2u, b: vec2u) -> vec2u {
    let low = a.x + b.x;
    return vec2u(low, a.y + b.y + u32(low < a.x));
}

fn sub64(a: vec2u, b: vec2u) -> vec2u {
    return vec2u(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn less64(a: vec2u, b: vec2u) -> bool {
    return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x));
}

fn mul64(a: u32, b: u32) -> vec2u {
    let low = (a & 0xffffu) * (b & 0xffffu);
    let middle = (a >> 16u) * (b & 0xffffu) + (low >> 16u);
    let other = (a & 0xffffu) * (b >> 16u) + (middle & 0xffffu);
    return vec2u(a * b, (a >> 16u) * (b >> 16u) + (middle >> 16u) + (other >> 16u));
}

fn leading_zeros64(a: vec2u) -> u32 {
    return select(countLeadingZeros(a.y), 32u + countLeadingZeros(a.x), a.y == 0u);
}

// For counts below 64.
fn shift_left64(a: vec2u, count: u32) -> vec2u {
    let n = count & 31u;
    let low = a.x << n;
    return select(vec2u(low, (a.y << n) | ((a.x >> 1u) >> (31u - n))), vec2u(0u, low), count >= 32u);
}

// For counts below 64.
fn shift_right64(a: vec2u, count: u32) -> vec2u {
    let n = count & 31u;
    let high = a.y >> n;
    return select(vec2u((a.x >> n) | ((a.y << 1u) << (31u - n)), high), vec2u(high, 0u), count >= 32u);
}

// Sticky shifts set the lowest bit if any bit was lost, which is all that rounding needs to know.
fn sticky_right(a: u32, count: u32) -> u32 {
    let n = min(count, 31u);
    return (a >> n) | u32(((a >> n) << n) != a);
}

fn sticky_right64(a: vec2u, count: u32) -> vec2u {
    let n = min(count, 63u);
    let kept = shift_right64(a, n);
    return kept | vec2u(u32(any(shift_left64(kept, n) != a)), 0u);
}

// a / 2^count to the nearest integer, ties to even, for a below 2^31 and counts from 1 to 31.
fn round_right(a: u32, count: u32) -> u32 {
    return (a + (1u << (count - 1u)) - 1u + ((a >> count) & 1u)) >> count;
}
