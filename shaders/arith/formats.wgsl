// Conversions between f32 and the bits of ggml's other one-element types. Each `from_` reads the low bits.

fn from_bf16(bits: u32) -> f32 {
    return bitcast<f32>(bits << 16u);
}

// Ties to even, with subnormals kept. A NaN is made quiet.
fn to_bf16(x: f32) -> u32 {
    let bits = bitcast<u32>(x);
    return select(((bits & SIGN) >> 16u) | round_right(magnitude(x), 16u), (bits >> 16u) | 64u, is_nan(x));
}

fn from_f8(bits: u32) -> f32 {
    let body = bits & 0x7fu;
    let shift = max(countLeadingZeros(body), 28u) - 28u;  // brings a subnormal's first bit up
    let finite = select(((body << shift) << 20u) + ((120u - shift) << 23u), 0u, body == 0u);
    return bitcast<f32>(select(((bits << 24u) & SIGN) | finite, QUIET_NAN, body == 0x7fu));
}

// E4M3 has no infinity, so it saturates at 448.
fn to_f8(x: f32) -> u32 {
    let field = magnitude(x) >> 23u;
    let normal = min(round_right(magnitude(x) - (120u << 23u), 20u), 0x7eu);
    let subnormal = round_right((magnitude(x) & 0x7fffffu) | SMALLEST_NORMAL, min(141u - field, 31u));
    return select(((bitcast<u32>(x) & SIGN) >> 24u) | select(subnormal, normal, field > 120u), 0x7fu, is_nan(x));
}

fn from_i32(bits: u32) -> f32 {
    return hold(from_int(bitcast<i32>(bits)));
}

// x86's cvttss2si: toward zero, and the lowest integer for NaN and for what is out of range.
fn to_i32(x: f32) -> u32 {
    let field = magnitude(x) >> 23u;
    let whole = select(((magnitude(x) << 8u) | SIGN) >> (158u - field), 0u, field < 127u);
    return select(select(whole, 0u - whole, bitcast<i32>(x) < 0), SIGN, field >= 158u);
}
