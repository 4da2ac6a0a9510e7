// IEEE 754 binary32 with integers alone: round to nearest even, subnormals kept.

// A finite value that is not zero, as mantissa * 2^(exponent - 150) with bit 23 of the mantissa set.
struct Unpacked {
    mantissa: u32,
    exponent: i32,
}

fn unpack(x: f32) -> Unpacked {
    let field = magnitude(x) >> 23u;
    let mantissa = (magnitude(x) & 0x7fffffu) | select(SMALLEST_NORMAL, 0u, field == 0u);
    let shift = countLeadingZeros(mantissa) - 8u;
    return Unpacked(mantissa << shift, i32(max(field, 1u)) - i32(shift));
}

// Rounds mantissa * 2^(exponent - 157), where bit 30 leads the mantissa and bit 0 is sticky.
fn round_to_f32(sign: u32, exponent: i32, mantissa: u32) -> f32 {
    let kept = round_right(sticky_right(mantissa, u32(max(1 - exponent, 0))), 7u);
    // The leading bit, and any carry out of the rounding, add themselves to the exponent field.
    return bitcast<f32>(sign | min((u32(clamp(exponent, 1, 255) - 1) << 23u) + kept, INFINITY));
}

// Rounds mantissa * 2^(exponent - 189), for mantissa from 1 to 2^63 - 1.
fn round64_to_f32(sign: u32, exponent: i32, mantissa: vec2u) -> f32 {
    let shift = leading_zeros64(mantissa) - 1u;
    let top = shift_left64(mantissa, shift);
    return round_to_f32(sign, exponent - i32(shift), top.y | u32(top.x != 0u));
}

fn soft_fma(a: f32, b: f32, c: f32) -> f32 {
    let product_sign = (bitcast<u32>(a) ^ bitcast<u32>(b)) & SIGN;
    let addend_sign = bitcast<u32>(c) & SIGN;
    let larger = max(magnitude(a), magnitude(b));
    let smaller = min(magnitude(a), magnitude(b));

    // Both terms are placed just below bit 62, and the one with the lower exponent is shifted down.
    let x = unpack(a);
    let y = unpack(b);
    let z = unpack(c);
    let product_exponent = x.exponent + y.exponent - 125;
    let addend_exponent = select(z.exponent + 1, product_exponent, magnitude(c) == 0u);
    let product = mul64(x.mantissa << 7u, y.mantissa << 7u);
    let addend = vec2u(0u, z.mantissa << 6u);
    let swap = addend_exponent > product_exponent;
    let upper = select(product, addend, swap);
    let lower = sticky_right64(select(addend, product, swap), u32(abs(addend_exponent - product_exponent)));
    var sum = select(sub64(upper, lower), add64(upper, lower), product_sign == addend_sign);
    let borrow = sum.y & SIGN;
    sum = select(sum, sub64(vec2u(), sum), borrow != 0u);
    let sign = select(product_sign, addend_sign, swap) ^ borrow;
    var bits = bitcast<u32>(round64_to_f32(sign, max(product_exponent, addend_exponent), sum));

    // Special cases, each overriding those before it.
    bits = select(bits, 0u, (sum.x | sum.y) == 0u);
    bits = select(bits, select(bitcast<u32>(c), product_sign & addend_sign, magnitude(c) == 0u), smaller == 0u);
    bits = select(bits, bitcast<u32>(c), magnitude(c) == INFINITY);
    let invalid = (smaller == 0u) | ((magnitude(c) == INFINITY) & (product_sign != addend_sign));
    bits = select(bits, select(product_sign | INFINITY, QUIET_NAN, invalid), larger == INFINITY);
    return bitcast<f32>(select(bits, QUIET_NAN, max(larger, magnitude(c)) > INFINITY));
}

fn soft_add(a: f32, b: f32) -> f32 {
    return soft_fma(a, 1.0, b);
}

fn soft_mul(a: f32, b: f32) -> f32 {
    return soft_fma(a, b, from_bits(SIGN));
}

fn soft_div(a: f32, b: f32) -> f32 {
    let sign = (bitcast<u32>(a) ^ bitcast<u32>(b)) & SIGN;
    let x = unpack(a);
    let y = unpack(b);
    // Long division, seven bits at a time.
    let divisor = max(y.mantissa, 1u);
    var quotient = 0u;
    var rest = x.mantissa;
    for (var step = 0u; step < 4u; step++) {
        quotient = (quotient << 7u) + (rest << 7u) / divisor;
        rest = (rest << 7u) % divisor;
    }
    var bits = bitcast<u32>(round64_to_f32(sign, x.exponent - y.exponent + 129, vec2u(rest, quotient)));
    let gives_zero = (magnitude(a) == 0u) | (magnitude(b) == INFINITY);
    let gives_inf = (magnitude(a) == INFINITY) | (magnitude(b) == 0u);
    bits = select(select(bits, sign, gives_zero), sign | INFINITY, gives_inf);
    return bitcast<f32>(select(bits, QUIET_NAN, (gives_zero & gives_inf) | is_nan(a) | is_nan(b)));
}

fn soft_sqrt(a: f32) -> f32 {
    let x = unpack(a);
    let power = x.exponent - 127;
    // One bit of the root for each two of the radicand, which is shifted out at the top of the word.
    var radicand = x.mantissa << (7u + u32(power & 1));
    var root = 0u;
    var rest = 0u;
    for (var step = 0u; step < 26u; step++) {
        rest = (rest << 2u) | (radicand >> 30u);
        radicand <<= 2u;
        let trial = (root << 2u) | 1u;
        root = (root << 1u) | u32(rest >= trial);
        rest -= select(0u, trial, rest >= trial);
    }
    var bits = bitcast<u32>(round_to_f32(0u, (power >> 1u) + 127, (root << 5u) | u32(rest != 0u)));
    bits = select(bits, QUIET_NAN, bitcast<u32>(a) > INFINITY);
    return bitcast<f32>(select(bits, bitcast<u32>(a), (magnitude(a) == 0u) | (bitcast<u32>(a) == INFINITY)));
}

fn soft_from_int(value: i32) -> f32 {
    let rounded = round64_to_f32(bitcast<u32>(value) & SIGN, 189, vec2u(u32(abs(value)), 0u));
    return bitcast<f32>(select(bitcast<u32>(rounded), 0u, value == 0));
}

// x86's cvtps2dq: the nearest integer, ties to even, and the lowest one for NaN or a value out of range.
fn nearest_int(x: f32) -> i32 {
    let field = magnitude(x) >> 23u;
    let mantissa = (magnitude(x) & 0x7fffffu) | SMALLEST_NORMAL;
    let whole = select(round_right(mantissa, min(150u - field, 31u)), mantissa << (field - 150u), field >= 150u);
    return select(select(i32(whole), -i32(whole), bitcast<i32>(x) < 0), bitcast<i32>(SIGN), field >= 158u);
}
