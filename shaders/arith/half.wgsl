// Conversions between f32 and the bits of an f16, as F16C does them: ties to even, subnormals kept.

// Reads the low 16 bits.
fn from_half(bits: u32) -> f32 {
{% if arithmetic.half == "native" %}
    return unpack2x16float(bits).x;
{% else %}
    let body = bits & 0x7fffu;
    let shift = max(countLeadingZeros(body), 21u) - 21u;  // brings a subnormal's first bit up
    let finite = select(((body << shift) << 13u) + ((112u - shift) << 23u), 0u, body == 0u);
    return bitcast<f32>(((bits << 16u) & SIGN) | select(finite, INFINITY | (body << 13u), body >= 0x7c00u));
{% endif %}
}

// Both halves of a word, the low one first.
fn from_half_pair(word: u32) -> vec2f {
{% if arithmetic.half == "native" %}
    return unpack2x16float(word);
{% else %}
    return vec2f(from_half(word), from_half(word >> 16u));
{% endif %}
}

fn to_half(x: f32) -> u32 {
{% if arithmetic.half == "native" %}
    return (pack2x16float(vec2f(x, 0.0)) | params.zero) & 0xffffu;
{% else %}
    let field = magnitude(x) >> 23u;
    let normal = min(round_right(magnitude(x) - (112u << 23u), 13u), 0x7c00u);
    let subnormal = round_right((magnitude(x) & 0x7fffffu) | SMALLEST_NORMAL, min(126u - field, 31u));
    let body = select(select(subnormal, normal, field > 112u), 0x7e00u, is_nan(x));
    return ((bitcast<u32>(x) & SIGN) >> 16u) | body;
{% endif %}
}

fn round_to_half(x: f32) -> f32 {
    return from_half(to_half(x));
}
